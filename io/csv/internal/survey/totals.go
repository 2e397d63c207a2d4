package survey

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A spreadsheet's last row is often totals, which would be taken for data.

var totalLabels = []string{"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totaal", "totale", "totalt", "итого", "合计", "合計"}

// checkLastRow is for just after the scan, while the cursor still has the row.
func (s *surveyor) checkLastRow() error {
	if s.tally.filled == 0 || s.dialect.Footer > 0 {
		return nil
	}
	s.cursor.Move(s.tally.lastFilled)
	text, err := s.cursor.Next()
	if s.lastLine = s.tally.lastFilled.Number; err != nil {
		return err
	}
	for _, cell := range s.Syntax.Cells(text) {
		if cell.Blank() {
			continue
		}
		label := strings.ToLower(strings.Trim(string(cell.Text[:min(len(cell.Text), 32)]), " :"))
		if s.tally.filled > 1 && s.Cells > 1 && slices.Contains(totalLabels, label) && !s.dialect.FooterGiven {
			return s.errTotals()
		}
		break
	}
	if s.Syntax.Count(text, 0) != s.Cells {
		s.cutShort = s.ErrCells(text, s.lastLine)
	}
	return nil
}

// checkSums knows totals with any label, if the sample is all the rows.
func (s *surveyor) checkSums(profiles []profile) error {
	sums, others, labelled := 0, 0, false
	for _, p := range profiles {
		switch {
		case p.words > p.numbers:
			labelled = true
		case p.lastLine != s.lastLine || p.last == 0:
		case p.numbers > 3 && math.Abs(p.sum/p.last-2) < 1e-9:
			sums++
		default:
			others++
		}
	}
	if s.sampledAll && labelled && sums > 1 && others == 0 && !s.dialect.FooterGiven {
		return s.errTotals()
	}
	return nil
}

func (s *surveyor) errTotals() error {
	return fmt.Errorf("line %d, the last row, seems to be totals. Add to the input `footer: 1` to leave it out, or `footer: 0` if it is data", s.lastLine)
}
