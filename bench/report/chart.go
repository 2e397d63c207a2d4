package report

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/bench/suite"
)

// The chart's layout, in pixels.
const (
	chartWidth = 760
	chartTop   = 64
	rowHeight  = 26
	barLeft    = 130
	barRoom    = 370
	noteLeft   = 570
)

// The chart brings its own background, since a page's theme need not follow the system's.
const chartStyle = `<style>
text{font:13px system-ui,sans-serif;fill:#1f2328}.title{font-size:16px;font-weight:600}.note{fill:#59636e;font-size:12px}
.ratio{font-weight:600}.end{text-anchor:end}.middle{text-anchor:middle}.bar{fill:#0969da}line{stroke:#1f2328;stroke-dasharray:3 3}
</style>
<rect width="100%" height="100%" rx="6" fill="#fff"/>
`

// tools says what a peer is, where its name would not tell a stranger.
var tools = map[string]string{
	suite.Threads: "tuned NumPy", suite.Blocked: "tuned NumPy", suite.Mapped: "NumPy", suite.FAISS: "FAISS", suite.Scikit: "scikit-learn",
}

// Chart draws the ratios of the first table as SVG bars.
func Chart(results Results) (string, error) {
	if len(results.Tables) == 0 || slices.ContainsFunc(results.Tables[0].Rows, func(r Row) bool { return r.Ratio() == 0 }) {
		return "", errors.New("a chart needs the results of a suite, with a ratio in every row")
	}
	t := results.Tables[0]
	longest := 1.0
	for _, r := range t.Rows {
		longest = max(longest, r.Ratio())
	}
	unit, bottom := barRoom/longest, chartTop+rowHeight*len(t.Rows)

	var svg strings.Builder
	label := func(class string, x float64, y int, text string) {
		fmt.Fprintf(&svg, `<text class="%s" x="%.1f" y="%d">%s</text>`+"\n", class, x, y, html.EscapeString(text))
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`+"\n%s",
		chartWidth, bottom+30, chartStyle)
	label("title", 16, 28, "Speed relative to the fastest other tool, file to file")
	label("note", 16, 48, results.Method.Machine)
	for i, r := range t.Rows {
		top, width := chartTop+rowHeight*i, unit*r.Ratio()
		best, _ := r.Fastest()
		best.Name = cmp.Or(tools[best.Name], best.Name)
		label("end", barLeft-10, top+14, r.Name)
		fmt.Fprintf(&svg, `<rect class="bar" x="%d" y="%d" width="%.1f" height="18" rx="2"/>`+"\n", barLeft, top, width)
		label("ratio", barLeft+max(width, unit)+6, top+14, times(r.Ratio()))
		label("note", noteLeft, top+14, seconds(r.Ours.Median())+" vs "+best.summary())
	}
	fmt.Fprintf(&svg, `<line x1="%.1f" x2="%.1[1]f" y1="%d" y2="%d"/>`+"\n", barLeft+unit, chartTop-4, bottom)
	label("note middle", barLeft+unit, bottom+16, "1× (that tool)")
	return svg.String() + "</svg>\n", nil
}
