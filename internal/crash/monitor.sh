# shellcheck shell=sh
# Reads what exarch's runtime writes as it dies. $1 is exarch's version, and $2 resets the terminal's modes.

# Signals from the terminal reach this process too, and it must outlast exarch.
trap '' HUP INT QUIT TERM TSTP TTOU

held='' crashed=''
while IFS= read -r line; do
  case $line in
    exarch:hold) held=yes ;;
    exarch:release) held='' ;;
    exarch:stop) break ;;
    panic:* | fatal\ error:* | runtime:* | unexpected\ * | SIG*) crashed=yes; break ;;
    *) printf '%s\n' "$line" >&2 ;; # such as what GODEBUG asks for
  esac
done

# The pipe is smaller than a trace, so exarch cannot exit, and its shell cannot prompt, until cat runs.
if [ -n "$held" ]; then
  stty sane <&1
  printf %s "$2"
fi
[ -n "$crashed" ] || exit 0

# The cause is not shown, since it may quote a secret. mktemp makes a file that only the user can read.
echo "exarch: internal error. This is a bug in exarch; please report it." >&2
if file=$(mktemp "${TMPDIR:-/tmp}/exarch-crash-XXXXXX" 2>/dev/null || mktemp /tmp/exarch-crash-XXXXXX); then
  printf "The details are in %s.\nIf a session was open, 'exarch --resume' goes on with it.\n" "$file" >&2
  exec >"$file"
else
  exec >&2
fi
printf 'exarch %s\n%s\n' "$1" "$line"
exec cat
