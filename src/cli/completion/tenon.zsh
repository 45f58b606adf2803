#compdef tenon
# Completion of `tenon` for zsh. The program itself says what may come next.
_tenon() {
  local -a typed choices
  typed=("${(@Q)words[2,CURRENT-1]}")
  compset -P 1 '--*=' && typed+=("${IPREFIX%=}")
  choices=(${(f)"$("${words[1]}" __complete "${typed[@]}" "$PREFIX" 2>/dev/null)"})
  if (( ${#choices} )); then
    choices=("${choices[@]/$'\t'/:}")
    _describe tenon choices
  else
    _files
  fi
}

if [[ ${funcstack[1]} == _tenon ]]; then
  _tenon "$@"
else
  compdef _tenon tenon
fi
