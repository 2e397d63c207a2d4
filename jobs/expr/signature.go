package expr

import (
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/io/spell"
)

// Functions is what an expression may call.
type Functions []Signature

// Signature lists a function's parameters, of which the first few may be given without their names.
type Signature struct {
	Name       string
	Parameters []Parameter
	Positional int
}

// Parameter is one of a function's.
type Parameter struct {
	Name string
	// Example is a value to show in hints. Only a parameter that has one may be left out.
	Example string
	Form    Form
	Choices []string
}

// Form is how an argument is written.
type Form uint8

// The forms of argument.
const (
	Plain    Form = iota // an expression
	Nullable             // an expression, or None, which is as leaving it out
	Listing              // an expression, or a list in parentheses
	Truth                // True or False, which become the Number 1 or 0. Hints leave it out
	Choice               // one of the Choices in quotes, which becomes the Number of its place
)

// Argument is the argument of the call n for the named parameter, or nil if there is none.
func (s Signature) Argument(n *Node, name string) *Node {
	if i := s.place(name); i >= 0 {
		return n.Args[i]
	}
	return nil
}

func (s Signature) place(name string) int {
	return slices.IndexFunc(s.Parameters, func(p Parameter) bool { return p.Name == name })
}

// usage writes a call. If a is not empty, it stands for a first parameter that is a matrix.
func (s Signature) usage(a string) string {
	var words []string
	for i, p := range s.Parameters {
		switch {
		case p.Form == Truth:
		case p.Example == p.Name:
			words = append(words, p.Name)
		case p.Example != "":
			words = append(words, p.Name+"="+p.Example)
		case i == 0 && a != "" && (p.Name == "A" || p.Name == "S"):
			words = append(words, a)
		default:
			words = append(words, p.Name)
		}
	}
	return s.Name + "(" + strings.Join(words, ", ") + ")"
}

func (fs Functions) find(name string) (Signature, bool) {
	for _, s := range fs {
		if s.Name == name {
			return s, true
		}
	}
	return Signature{}, false
}

// fix says how to apply NumPy's function or method of that name to a.
func (fs Functions) fix(name, a string) string {
	if s, ok := fs.find(name); ok {
		return "write " + s.usage(a)
	}
	if advice := standIn(name); advice != "" {
		return strings.ReplaceAll(advice, "%", a)
	}
	names := make([]string, len(fs))
	for i, s := range fs {
		names[i] = s.Name
	}
	// Many of NumPy's names are a letter away from an unrelated one, so only slips count.
	if meant := spell.Slip(name, names); meant != "" {
		return spell.List([]string{meant})
	}
	slices.Sort(names)
	return "the functions are " + strings.Join(names, ", ")
}

// standIn says what to write, with % for the matrix, in place of a function that jobs lack.
func standIn(name string) string {
	switch name {
	case "dot", "matmul", "mm", "multi_dot", "einsum":
		return "write % @ B"
	case "t", "transpose", "H", "mT":
		return "write %.T"
	case "shape", "len", "size", "nrow", "ncol":
		return "write rows(%) or cols(%)"
	case "eig", "eigs", "eigsh", "eigvals", "eigvalsh":
		return "for a symmetric matrix, write the step w, V: eigh(%)"
	case "svds", "svdvals", "pca":
		return "write the step U, s, Vt: svd(%)"
	case "pinv":
		return "write lstsq(%, B) for pinv(%) @ B"
	case "inverse", "I":
		return "write inv(%)"
	case "chol":
		return "write cholesky(%)"
	case "solve_triangular", "cho_solve":
		return "write solve(%, B)"
	case "pdist", "pairwise_distances", "euclidean_distances", "distance", "dist":
		return "write cdist(%, B)"
	case "cosine_similarity", "cosine_distances":
		return `write cdist(%, B, metric="cosine"), which is 1 less the similarity`
	case "qr":
		return "write orth(%)"
	case "sort", "argsort":
		return "write topk(%, k) or argtopk(%, k)"
	case "concatenate", "stack", "cat", "column_stack", "cbind", "rbind":
		return "write hstack([%, B]) or vstack([%, B])"
	case "power", "pow", "square":
		return "write % ** 2"
	case "tan":
		return "write sin(%) / cos(%)"
	case "log2", "log10":
		return "write log(%) / log(" + name[3:] + ")"
	case "relu":
		return "write maximum(%, 0)"
	case "sigmoid", "expit":
		return "write 1 / (1 + exp(-%))"
	case "softmax":
		return "write E / sum(E, axis=1), with the step E: exp(% - max(%, axis=1))"
	case "cov":
		return "for the columns', write Z.T @ Z / (rows(Z) - 1), with the step Z: % - mean(%, axis=0)"
	case "corr", "corrcoef":
		return "for the columns', write Z.T @ Z / rows(Z), with the step Z: (% - mean(%, axis=0)) / std(%, axis=0)"
	case "normalize":
		return "write % / norm(%, axis=1)"
	case "trace":
		return "write sum(diag(%))"
	case "flip", "flipud", "fliplr":
		return "write %[::-1] or %[:, ::-1]"
	case "take":
		return "write %[indices]"
	case "identity":
		return "write eye(n)"
	case "astype":
		return "give the input or the output a dtype"
	case "npy", "npz", "arrow", "feather":
		return "give the file a name as an input, and use that name here"
	}
	return ""
}
