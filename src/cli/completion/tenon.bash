# shellcheck shell=bash
# Completion of `tenon` for bash. The program itself says what may come next.
_tenon() {
  local word typed=() current=${COMP_WORDS[COMP_CWORD]}
  # bash takes --output=json for three words.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == = ]] || typed+=("$word")
  done
  [[ $current == = ]] && current=
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]}" __complete "${typed[@]}" "$current" 2>/dev/null)
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
}
complete -o default -F _tenon tenon
