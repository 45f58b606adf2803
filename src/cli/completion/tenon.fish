# Completion of `tenon` for fish. The program itself says what may come next.
function __tenon_choices
    set -l typed (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    set -l program (command --search $typed[1]); or return
    set -l choices ($program __complete $typed[2..] "$current" 2>/dev/null)
    if set -q choices[1]
        printf '%s\n' $choices
    else
        __fish_complete_path "$current"
    end
end
complete --command tenon --no-files --arguments '(__tenon_choices)'
