package cmdline

import (
	"maps"
	"slices"
	"strings"
	"text/template"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/io/spell"
)

// The scripts list every command and flag, so completing never starts the program.
var completionScripts = map[string]string{
	"bash": `_{{.Name}}() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  if ((COMP_CWORD == 1)); then
    choices='{{range .VisibleCommands}}{{.Name}} {{end}}--help --version'
  elif [[ $word == -* ]]; then
    case ${COMP_WORDS[1]} in
{{- range .VisibleCommands}}
      {{.Name}}) choices='{{range .VisibleFlags}}{{if ne (index .Names 0) "help"}}--{{index .Names 0}} {{end}}{{end}}--help' ;;
{{- end}}
    esac
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _{{.Name}} {{.Name}}
`,
	"zsh": `#compdef {{.Name}}
_{{.Name}}() {
  if ((CURRENT == 2)); then
    local -a choices=({{range .VisibleCommands}}
      '{{.Name}}:{{plain .Usage}}'{{end}}
    )
    _describe command choices
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{{- range .VisibleCommands}}
    {{.Name}}) _arguments{{range $flag := .VisibleFlags}}{{range forms $flag}} \
      '*{{.}}[{{plain (purpose $flag)}}]{{if $flag.TakesValue}}:{{plain (placeholder $flag)}}:_files{{end}}'{{end}}{{end}} \
      '*:file:_files' ;;
{{- end}}
  esac
}
if [[ $funcstack[1] == _{{.Name}} ]]; then _{{.Name}} "$@"; else compdef _{{.Name}} {{.Name}}; fi
`,
	"fish": `{{range $command := .VisibleCommands -}}
complete -c {{$.Name}} -n __fish_use_subcommand -f -a {{.Name}} -d '{{plain .Usage}}'
{{range .VisibleFlags -}}
complete -c {{$.Name}} -n '__fish_seen_subcommand_from {{$command.Name}}' -l {{index .Names 0}}
{{- range slice .Names 1}} -s {{.}}{{end}}{{if .TakesValue}} -r{{end}} -d '{{plain (purpose .)}}'
{{end}}{{end}}`,
}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print a script that completes commands and flags", ArgsUsage: "bash|zsh|fish",
		Description: `Examples:
  source <(gemmbatch completion bash)    # in ~/.bashrc
  source <(gemmbatch completion zsh)     # in ~/.zshrc, after compinit
  gemmbatch completion fish | source     # in ~/.config/fish/config.fish`,
		Action: printCompletion,
	}
}

func printCompletion(c *cli.Context) error {
	script, known := completionScripts[c.Args().First()]
	if !known || c.NArg() != 1 {
		return Errorf(c, "completion needs one shell: %s", spell.List(slices.Sorted(maps.Keys(completionScripts))))
	}
	functions := template.FuncMap{"forms": forms, "purpose": purpose, "placeholder": placeholder, "plain": plain}
	return template.Must(template.New("").Funcs(functions).Parse(script)).Execute(c.App.Writer, c.App)
}

// plain cuts a description before its details, and leaves nothing in it that a
// shell's quotes or completion syntax would read.
func plain(text string) string {
	if end := strings.IndexAny(text, ":;(["); end >= 0 {
		text = text[:end]
	}
	return strings.TrimSpace(strings.NewReplacer("'", "’", `\`, "", "]", "").Replace(text))
}
