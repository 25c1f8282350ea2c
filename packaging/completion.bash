# Bash completion for Fastbox MPI's launcher. The flags come from its own --help.
# shellcheck shell=bash

_fastbox_mpiexec() {
  local word=$2 previous=$3 choices
  case ${previous#--} in
    abi | -abi) choices="standard openmpi mpich" ;;
    bind-to | -bind-to | map-by | -map-by) choices="none hwthread core l3cache numa socket" ;;
    *) [[ $word == -* ]] && choices=$("$1" --help 2>/dev/null | grep -oE -- '(^| )--?[[:alpha:]][[:alnum:]-]*') ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}

complete -o default -F _fastbox_mpiexec mpiexec mpirun mpiexec.fastbox mpirun.fastbox
