# shellcheck shell=bash
# Completes commands and options from the program's own help, and otherwise the names of files.
_kernridge() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  if ((COMP_CWORD == 1)); then
    choices=$("$1" --help 2>/dev/null | awk '/^  / { print $1 }')
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
      sed -nE 's/^ {2,6}(-., )?(--[a-z-]+).*/\2/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _kernridge kernridge
