# shellcheck shell=bash
# Completes commands and options from the program's own help, and otherwise the names of files.
_kernridge() {
  local word=${COMP_WORDS[COMP_CWORD]} choices=
  # Without a job's variables, so that the program does not start MPI.
  local ask=(env -i PATH="$PATH" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" "$1")
  if ((COMP_CWORD == 1)); then
    choices=$("${ask[@]}" --help 2>/dev/null | awk '/^  / { print $1 }')
  elif [[ $word == -* ]]; then
    choices=$("${ask[@]}" "${COMP_WORDS[1]}" --help 2>/dev/null |
      sed -nE 's/^ {2,6}(-., )?(--[a-z-]+).*/\2/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _kernridge kernridge
