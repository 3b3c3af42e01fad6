# shellcheck shell=bash
# Completion for bash. The words come from jitlens itself, so they are never out of date.

# _jitlens_words PROGRAM PATTERN ARGUMENT...: what matches in the program's output.
_jitlens_words() {
    "${1/#\~\//$HOME/}" "${@:3}" 2>/dev/null | grep -oE -- "$2"
}

_jitlens() {
    local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} words=
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        words=$(_jitlens_words "$1" '^  [a-z-]+ ' --help)
    elif [[ $command == cache ]] && ((COMP_CWORD == 2)); then
        words=$(_jitlens_words "$1" '^  [a-z]+  ' help cache)
    elif [[ $word == -* ]]; then
        words=$(_jitlens_words "$1" '--[a-z][a-z-]*' help "$command")
        [[ $command != run ]] ||
            words+=" $(_jitlens_words "$1" '^JITLENS_\w+' config | sed 's/JITLENS_/--/' | tr 'A-Z_' 'a-z-')"
    elif [[ $command == run && $word != */* && -n $word ]]; then
        words=$(compgen -c -- "$word")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _jitlens jitlens
