package tabular

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// PandasKey, in a file's metadata, describes the data frame that it was saved from.
const PandasKey = "pandas"

// FindIndex gives the names of the columns that hold a data frame's index, from that many bytes of its
// PandasKey. With `columns` they are only kept from matching a pattern, so text that cannot be read is no error.
func FindIndex(text func() io.Reader, length int64, sel matio.Selection, borrow func(what string, bytes int64) error) (map[string]bool, error) {
	// A decoder holds each value whole, and twice while its buffer grows.
	const usualBytes, copies = 64 << 10, 4
	if length == 0 {
		return nil, nil
	}
	levels, err := indexLevels(json.NewDecoder(io.LimitReader(text(), usualBytes)))
	if err != nil && length > usualBytes {
		if err := borrow("its pandas metadata", copies*length); err != nil {
			return nil, err
		}
		levels, err = indexLevels(json.NewDecoder(text()))
	}
	if err != nil && len(sel.Columns) == 0 {
		return nil, fmt.Errorf("its pandas metadata cannot be read, so name the matrix with `columns`: %w", err)
	}
	index := map[string]bool{}
	for _, level := range levels {
		var name string
		// A range is an object, and has no column.
		if json.Unmarshal(level, &name) == nil {
			index[name] = true
		}
	}
	return index, nil
}

// indexLevels stops at its key, which comes before megabytes about a wide frame's columns.
func indexLevels(d *json.Decoder) (levels []json.RawMessage, err error) {
	if _, err := d.Token(); err != nil {
		return nil, err
	}
	for d.More() {
		key, err := d.Token()
		if err != nil {
			return nil, err
		}
		if key == "index_columns" {
			err := d.Decode(&levels)
			return levels, err
		}
		if err := d.Decode(&struct{}{}); err != nil {
			if _, otherType := errors.AsType[*json.UnmarshalTypeError](err); !otherType {
				return nil, err
			}
		}
	}
	_, err = d.Token() // More is false at a fault too
	return nil, err
}
