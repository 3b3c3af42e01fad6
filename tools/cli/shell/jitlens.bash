# shellcheck shell=bash
# Completion for bash. The words come from jitlens itself, so they are never out of date.

_jitlens() {
    local word=${COMP_WORDS[COMP_CWORD]} words
    words=$("${1/#\~\//$HOME/}" help --complete -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$word" 2>/dev/null |
        cut -d : -f 1)
    if [[ -z $words && ${COMP_WORDS[1]} == run && $word != */* && -n $word ]]; then
        words=$(compgen -c -- "$word")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _jitlens jitlens
