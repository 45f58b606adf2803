# Completion of `tenon` for fish. The program itself says what may come next.
function __tenon_choices
    set -l typed (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    set -l program (command --search $typed[1]); or return
    set -l flag ''
    if string match --quiet -- '--*=*' "$current"
        set -l halves (string split --max 1 = -- $current)
        set --append typed $halves[1]
        set flag $halves[1]=
        set current $halves[2]
    end
    set -l choices ($program __complete $typed[2..] "$current" 2>/dev/null)
    set -q choices[1]; or set choices (__fish_complete_path "$current")
    string join \n -- $flag$choices
end
complete --command tenon --no-files --arguments '(__tenon_choices)'
