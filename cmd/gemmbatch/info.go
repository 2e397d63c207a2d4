package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/shards"
)

// columnsShown is how many columns a list for people names. JSON has them all.
const columnsShown = 20

func infoCommand() *cli.Command {
	return &cli.Command{
		Name: "info", Usage: "show the matrix that a file is read as", ArgsUsage: "FILE... [FLAGS]",
		Flags: slices.Concat([]cli.Flag{
			jsonFlag(),
			&cli.StringSliceFlag{Name: "columns", Usage: "use the column or pattern `NAME`; repeat it for more", KeepSpace: true},
			&cli.StringSliceFlag{Name: "exclude", Usage: "leave out the column or pattern `NAME`; repeatable", KeepSpace: true},
			&cli.StringFlag{Name: "key", Usage: "use the NPZ member or safetensors tensor `NAME`"},
			&cli.StringFlag{Name: "dtype", Usage: "`TYPE` is bfloat16 if that is what an NPY file's untyped elements are"},
		}, keyFlags()),
		Description: `Examples:
  gemmbatch info a.npy b.arrow
  gemmbatch info 'data/part-*.npy'    # in quotes: the shards as one matrix
  gemmbatch info users.feather --exclude user_id --json
  gemmbatch info images.bin --raw uint8 --offset 16 --shape=-1,784`,
		Action: describeFiles,
	}
}

// fileInfo is a line of info --json.
type fileInfo struct {
	Path     string           `json:"path"`
	Files    int              `json:"files"`
	Format   string           `json:"format"`
	Key      string           `json:"key,omitempty"`
	Shape    []int            `json:"shape"`
	DType    matrix.DType     `json:"dtype"`
	Order    matrix.Order     `json:"order"`
	Chunking string           `json:"chunking"`
	Columns  []string         `json:"columns"`
	LeftOut  []matio.Omission `json:"left_out"`
}

func describeFiles(c *cli.Context) error {
	if c.NArg() == 0 {
		return cmdline.Errorf(c, "info needs a file")
	}
	if c.IsSet("dtype") && c.String("dtype") != matrix.BFloat16.String() {
		return cmdline.Errorf(c, "--dtype can only be bfloat16, but is %q", c.String("dtype"))
	}
	wanted := selection(c)
	if err := setKeys(c, &wanted); err != nil {
		return err
	}
	pages := listing{Writer: c.App.Writer}
	return forEach(c.Context, c.Args().Slice(), "files", true, func(pattern string) error {
		info, err := inspect(pattern, wanted)
		switch {
		case err != nil:
			return refused(withKeyAdvice(err, infoKeyAdvice))
		case c.Bool("json"):
			return printJSON(c.App.Writer, info)
		default:
			info.print(pages.next())
			return nil
		}
	})
}

func selection(c *cli.Context) matio.Selection {
	return matio.Selection{Columns: c.StringSlice("columns"), Exclude: c.StringSlice("exclude"), Key: c.String("key"), BFloat16: c.IsSet("dtype")}
}

func inspect(pattern string, wanted matio.Selection) (fileInfo, error) {
	paths, err := shards.Expand(pattern)
	if err != nil {
		return fileInfo{}, err
	}
	source, err := shards.Open(paths, wanted, formats)
	if err != nil {
		return fileInfo{}, err
	}
	defer source.Close()
	h := source.Header()
	return fileInfo{
		Path: pattern, Files: len(paths), Format: h.Format, Key: h.Key,
		Shape: h.Dimensions(), DType: h.DType, Order: h.Order, Chunking: h.Chunking,
		Columns: append([]string{}, h.ColumnsUsed...), LeftOut: append([]matio.Omission{}, h.LeftOut...),
	}, nil
}

func (f fileInfo) print(w io.Writer) {
	fmt.Fprintln(w, printable(f.Path))
	printField(w, "shape", shapeText(f.Shape))
	printField(w, "dtype", f.DType.String())
	printField(w, "order", map[matrix.Order]string{matrix.RowMajor: "C (by rows)", matrix.ColMajor: "F (by columns)"}[f.Order])
	printField(w, "format", f.Format)
	if f.Key != "" {
		printField(w, "key", printable(f.Key))
	}
	printField(w, "chunks", cmp.Or(f.Chunking, "none"))
	if len(f.Columns) > 0 {
		printField(w, "columns", firstFew(f.Columns, ", ", printable))
	}
	if len(f.LeftOut) > 0 {
		printField(w, "left out", firstFew(f.LeftOut, "\n", func(o matio.Omission) string { return printable(o.Column) + ": " + o.Reason }))
	}
}

func firstFew[T any](items []T, separator string, text func(T) string) string {
	var texts []string
	for _, item := range items[:min(len(items), columnsShown)] {
		texts = append(texts, text(item))
	}
	if more := len(items) - len(texts); more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, separator)
}
