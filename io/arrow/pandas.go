package arrow

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// findIndex notes the columns that hold a data frame's index. With `columns` it only
// keeps them from matching a pattern, so metadata that cannot be read is no error.
func (o *opening) findIndex() error {
	// A decoder holds each value whole, and twice while its buffer grows.
	const usualBytes, copies = 64 << 10, 4
	text := o.contents.Schema.Metadata("pandas")
	if text.Len == 0 {
		return nil
	}
	levels, err := indexLevels(json.NewDecoder(io.LimitReader(text.Reader(), usualBytes)))
	if err != nil && text.Len > usualBytes {
		if err := o.borrow("its pandas metadata", copies*int64(text.Len)); err != nil {
			return err
		}
		levels, err = indexLevels(json.NewDecoder(text.Reader()))
	}
	if err != nil && len(o.sel.Columns) == 0 {
		return fmt.Errorf("its pandas metadata cannot be read, so name the matrix with `columns`: %w", err)
	}
	o.index = map[string]bool{}
	for _, level := range levels {
		var name string
		// A range is an object, and has no column.
		if json.Unmarshal(level, &name) == nil {
			o.index[name] = true
		}
	}
	return nil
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
