package columns

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// isIndex also knows the names that pandas gives to index levels. They outlive
// the metadata when another library rewrites the file.
func isIndex(c matio.Column) bool {
	return c.Index || strings.HasPrefix(c.Name, "__index_level_") && strings.HasSuffix(c.Name, "__")
}

var (
	// idWords make an id of any name that has one among its words.
	idWords = []string{"id", "ids", "idx", "uid", "uuid", "guid", "iid", "fid", "eid", "qid", "rowid", "docid", "userid", "itemid", "movieid", "sampleid"}
	// rowNumbers are the whole names that pandas, polars, R and SQL give to a count of rows.
	rowNumbers = []string{"", "level_0", "row", "row_nr", "row_num", "row_number", "rownum", "rownames", "row.names"}
	// vectorWords end the name of a column of vectors.
	vectorWords = []string{"embedding", "embeddings", "emb", "vector", "vectors", "vec"}
)

// NamedLikeID is true of "id", "user_id", "movieId", "row_index", "Unnamed: 0" and
// no name, but not of "valid" or "0".
func NamedLikeID(name string) bool {
	words := wordsOf(name)
	return slices.Contains(rowNumbers, strings.ToLower(strings.TrimSpace(name))) || strings.HasPrefix(name, "Unnamed: ") ||
		lastOf(words) == "index" || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(idWords, word) })
}

func namedLikeVector(name string) bool { return slices.Contains(vectorWords, lastOf(wordsOf(name))) }

// wordsOf is a name's stretches of letters, in lower case. A capital after a small letter starts one too.
func wordsOf(name string) (words []string) {
	start, previous := 0, ' '
	for i, r := range name + " " {
		if unicode.IsLetter(previous) && (!unicode.IsLetter(r) || unicode.IsLower(previous) && unicode.IsUpper(r)) {
			words, start = append(words, strings.ToLower(name[start:i])), i
		} else if !unicode.IsLetter(previous) {
			start = i
		}
		previous = r
	}
	return words
}

func lastOf(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

// looksLikeVector reports whether text starts as a printed list of numbers does:
// "[1, 2]", "[ 0.1 -0.2 …", "{0.1,0.2,0.3,…" or "0.1 0.2 0.3 0.4 …". An interval
// such as "(1, 2]", a date and a telephone number do not.
func looksLikeVector(text string) bool {
	items := strings.TrimLeft(text, "[({ ")
	bracketed := strings.ContainsAny(text[:len(text)-len(items)], "[({")
	least := 4
	if end := strings.IndexAny(items, "])}"); end >= 0 {
		if text[0] == '[' && items[end] == ']' {
			least = 2
		}
		items = items[:end]
	}
	numbers := strings.FieldsFunc(items, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' })
	if len(numbers) < least {
		return false
	}
	// NumPy prints three numbers of a long vector before an ellipsis.
	isText := func(s string) bool {
		_, err := strconv.ParseFloat(s, 64)
		return err != nil && s != "..."
	}
	return !slices.ContainsFunc(numbers[:least], isText) && (bracketed || strings.Contains(numbers[0], "."))
}
