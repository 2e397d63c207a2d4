package cmdline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/io/spell"
)

// A flag whose value is a BOOL takes the next word only if it is one of these.
var truthWords = []string{"true", "false", "yes", "no", "on", "off", "1", "0"}

// arrange puts words in the only order that the library reads: the command, its
// flags, then its arguments. It refuses unknown commands and flags.
func (p Program) arrange(commands []*cli.Command, words []string) ([]string, error) {
	name, words := takeCommand(commands, words)
	ownWords := words[:slices.Index(append(slices.Clip(words), "--"), "--")]
	wantsHelp := slices.ContainsFunc(ownWords, func(w string) bool { return find([]cli.Flag{cli.HelpFlag}, w) != nil })
	if name == "help" {
		name, _ = takeCommand(commands, words)
		wantsHelp = true
	}
	switch {
	case name == "version" || slices.Contains(ownWords, "--version"):
		return []string{"--version"}, nil
	case wantsHelp && (name == "" || name == "help"):
		return []string{"help"}, nil
	}
	command, err := p.command(commands, name)
	if err != nil {
		return nil, err
	}
	if wantsHelp {
		return []string{"help", name}, nil
	}
	flags, arguments, err := p.split(command, words)
	return slices.Concat([]string{name}, flags, []string{"--"}, arguments), err
}

// takeCommand removes the first word that is neither a flag nor a flag's value.
func takeCommand(commands []*cli.Command, words []string) (name string, rest []string) {
	var flags []cli.Flag
	for _, command := range commands {
		flags = append(flags, command.Flags...)
	}
	for i := 0; i < len(words) && words[i] != "--"; i++ {
		if !strings.HasPrefix(words[i], "-") {
			return words[i], slices.Concat(words[:i], words[i+1:])
		}
		if flag := find(flags, words[i]); flag != nil && flag.TakesValue() && !strings.Contains(words[i], "=") {
			i++
		}
	}
	return "", words
}

func (p Program) command(commands []*cli.Command, name string) (*cli.Command, error) {
	names := visibleNames(commands)
	switch i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.Name == name }); {
	case i >= 0:
		return commands[i], nil
	case name == "":
		return nil, usageError{"no command was given", fmt.Sprintf("%s; see %s --help", spell.List(names), p.Name)}
	case strings.HasSuffix(name, ".yaml"), strings.HasSuffix(name, ".yml"):
		return nil, usageError{fmt.Sprintf("there is no command %q", name), fmt.Sprintf("did you mean %s run %s?", p.Name, name)}
	default:
		return nil, usageError{fmt.Sprintf("there is no command %q", name), spell.Fix(name, names)}
	}
}

// split parts a command's words into flags, each as --name=value, and arguments.
func (p Program) split(command *cli.Command, words []string) (flags, arguments []string, err error) {
	for i := 0; i < len(words); i++ {
		word := words[i]
		flag := find(command.Flags, word)
		switch {
		case word == "--":
			return flags, append(arguments, words[i+1:]...), nil
		case flag != nil:
			typed, value, joined := strings.Cut(word, "=")
			switch next := following(command, words[i+1:]); {
			case joined:
			case !flag.TakesValue(), placeholder(flag) == "BOOL" && !slices.Contains(truthWords, strings.ToLower(next)):
				value = "true"
			default:
				value, i = next, i+1
			}
			if err := checkValue(flag, typed, value); err != nil {
				return nil, nil, err
			}
			flags = append(flags, "--"+flag.Names()[0]+"="+value)
		case word == "-", !strings.HasPrefix(word, "-"), command.Name == p.Signed && len(arguments) == 0 && !looksLikeFlag(word):
			arguments = append(arguments, word)
		case isCluster(command, word):
			for _, letter := range word[1:] {
				flags = append(flags, "--"+find(command.Flags, "-"+string(letter)).Names()[0]+"=true")
			}
		default:
			return nil, nil, p.unknownFlag(command, word)
		}
	}
	return flags, arguments, nil
}

// following is the first of the words, if it can be the value of a flag before it.
func following(command *cli.Command, words []string) string {
	if len(words) == 0 || words[0] == "--" || find(command.Flags, words[0]) != nil {
		return ""
	}
	return words[0]
}

// isCluster reports whether a word joins one-letter flags, as -fv does.
func isCluster(command *cli.Command, word string) bool {
	return !strings.ContainsFunc(word[1:], func(letter rune) bool {
		flag := find(command.Flags, "-"+string(letter))
		return flag == nil || flag.TakesValue()
	})
}

// looksLikeFlag tells a misspelt flag from an expression such as -A or --A @ B.
func looksLikeFlag(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return strings.HasPrefix(name, "--") && !strings.ContainsAny(name, " @*/+.([")
}

func checkValue(flag cli.DocGenerationFlag, typed, value string) error {
	if value == "" && flag.TakesValue() {
		return usageError{typed + " needs a value", spelling(flag) + ": " + purpose(flag)}
	}
	if _, err := strconv.ParseBool(value); err != nil && !flag.TakesValue() {
		return usageError{fmt.Sprintf("%s takes no value, but was given %q", typed, value), "write " + typed + " alone"}
	}
	return nil
}

func (p Program) unknownFlag(command *cli.Command, word string) error {
	typed, _, _ := strings.Cut(word, "=")
	var names []string
	for _, flag := range command.VisibleFlags() {
		names = append(names, "--"+flag.Names()[0])
	}
	meant := "--" + strings.TrimLeft(typed, "-")
	fix := spell.Fix(meant, names)
	if fix == spell.List(names) {
		fix = spell.List(slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, meant) }))
	}
	return usageError{
		fmt.Sprintf("%s has no flag %s", command.Name, typed),
		cmp.Or(p.Advice[command.Name+" "+typed], fix, fmt.Sprintf("see %s %s --help", p.Name, command.Name)),
	}
}

// find is the flag that a word such as -o, --set or --set=a=b names, or nil.
func find(flags []cli.Flag, word string) cli.DocGenerationFlag {
	name, _, _ := strings.Cut(word, "=")
	name, isFlag := strings.CutPrefix(name, "-")
	name = strings.TrimPrefix(name, "-")
	for _, flag := range flags {
		if isFlag && slices.Contains(flag.Names(), name) {
			return flag.(cli.DocGenerationFlag)
		}
	}
	return nil
}

func visibleNames(commands []*cli.Command) []string {
	var names []string
	for _, command := range commands {
		if !command.Hidden {
			names = append(names, command.Name)
		}
	}
	return names
}
