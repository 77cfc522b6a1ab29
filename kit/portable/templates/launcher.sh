# Starts ingest-kit. README.txt says how to use it.
#
# The media may forbid programs, so the payload is unpacked once into a private folder. On every start this script
# checks itself, the names in that copy and the files that CPython loads first. The program checks all the others.

unset CDPATH GZIP IFS TAR_OPTIONS LD_AUDIT LD_LIBRARY_PATH LD_PRELOAD DYLD_INSERT_LIBRARIES DYLD_LIBRARY_PATH
unset PYTHONEXECUTABLE __PYVENV_LAUNCHER__
PATH=/usr/bin:/bin:/usr/sbin:/sbin:$PATH
json=''
case ${INGEST_KIT_JSON-} in 1 | [Tt] | [Yy] | [Tt][Rr][Uu][Ee] | [Yy][Ee][Ss] | [Oo][Nn]) json=1 ;; esac
for argument; do [ "$argument" != --json ] || json=1; done

refuse() {
    status=$1 as_text=$2 as_json=$3
    shift 3
    if [ -n "$json" ]; then printf "$as_json" "$@"; else printf "$as_text" "$@" >&2; fi
    exit "$status"
}
@first_failures@

has() { command -v "$1" >/dev/null 2>&1; }
need() { for program; do has "$program" || no_tool "$program"; done; }
sha256() { if has sha256sum; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

has shasum || need sha256sum
need find id sort tail uname
# The media check covers this script too, but damage further down might never let that run.
[ "$(tail -n +3 <"$0" | sha256)" = "${own_sha256-}  -" ] || damaged ingest-kit changed

@other_failures@
trap cancelled HUP INT TERM

host=$(uname -sm)
[ "$host" = '@host@' ] || wrong_host "$host" '@needs@'

launcher=$0
while [ -L "$launcher" ]; do
    target=$(readlink "$launcher")
    case $target:$launcher in /*) launcher=$target ;; *:*/*) launcher=${launcher%/*}/$target ;; *) launcher=$target ;; esac
done
case $launcher in /*) ;; *) launcher=./$launcher ;; esac
home=$(cd -P "${launcher%/*}/" && pwd -P)
user=$(id -u)

# Calls a function with $place set to each folder that may hold unpacked copies, until it succeeds.
each_place() {
    if [ -n "${INGEST_KIT_CACHE-}" ]; then
        set -- "$1" "$INGEST_KIT_CACHE"
    else
        set -- "$1" "${XDG_CACHE_HOME:-${HOME:+$HOME/.cache}}" "${TMPDIR-}" /tmp /var/tmp "${XDG_RUNTIME_DIR-}"
    fi
    action=$1
    shift
    for base; do
        case $base in '' | *:*) continue ;; /*) ;; *) base=$PWD/$base ;; esac
        place=$base/ingest-kit-$user
        copy=$place/@copy_name@
        "$action" && return
    done
    return 1
}
is_ours() { [ -d "$place" ] && [ ! -L "$place" ] && [ -O "$place" ]; }
is_private() { is_ours && [ -n "$(find "$place" -prune -perm -700 ! -perm -020 ! -perm -002)" ]; }
has_copy() { [ -d "$copy" ] && [ ! -L "$copy" ] && is_private; }
remove() { is_ours && rm -rf "$place"; false; }

is_in_kit() {
    existing=$base
    while [ ! -d "$existing/" ]; do existing=${existing%/*}; done
    case $(cd -P "$existing/" && pwd -P)/ in "$home"/*) true ;; *) false ;; esac
}

# Unpacks beside the copy's place and renames, so a run that starts at the same moment sees all of it or none.
unpack() {
    ! is_in_kit && mkdir -p "$place" && is_ours && chmod 700 "$place" || return 1
    partial=$(mktemp -d "$place/partial.XXXXXX") || return 1
    fresh=$partial/@copy_name@
    # Only running a program shows that a mount allows it: BusyBox's `test -x` looks at the mode alone.
    echo '#!/bin/sh' >"$partial/probe" && chmod 700 "$partial/probe" && "$partial/probe" || return 1
    # The archive is checked after it has left the media, where it could still change.
    mkdir "$fresh" && cat <"$home/@payload@" >"$partial/archive" || return 1
    [ "$(sha256 <"$partial/archive")" = '@payload_sha256@  -' ] || return 2
    gzip -dc <"$partial/archive" | (cd "$fresh" && tar -xof -) || return 1
    (start_python "$fresh" -c 'import cryptography.x509') || return 3
    mv "$fresh" "$place/" || return 1
}

try_unpack() {
    (
        umask 077
        partial=''
        trap '[ -z "$partial" ] || rm -rf "$partial"' EXIT
        trap 'exit 1' HUP INT TERM
        unpack
    ) >/dev/null 2>&1
    case $? in
    0) true ;;
    2) damaged '@payload@' changed ;;
    3) wrong_host "$host, where the kit's CPython does not start" '@needs@' ;;
    *) has_copy ;; # A run beside this one may have won the rename.
    esac
}

start_python() {
    top=$1
    shift
    export INGEST_KIT_HOME="$home" LD_LIBRARY_PATH="$top/lib" OPENSSL_CONF=/dev/null
    # glibc would hand each document's memory back to the kernel, and fault it in again for the next.
    export MALLOC_TOP_PAD_=16777216 MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=67108864
    exec "$top/bin/python" -I -S -B -X utf8 "$@"
}

early_names='@early_names@'
early_sums='@early_sums@'
names() { find . ! -type d | LC_ALL=C sort; }

# Runs in the copy.
is_intact() {
    for name in $early_names; do [ -f "$name" ] || return; done
    [ -x bin/python ] && [ "$(sha256 $early_names)" = "$early_sums" ] && [ "$(names | sha256)" = '@names_sha256@  -' ]
}

name_damage() {
    for name in $early_names; do
        [ -e "$name" ] || damaged_copy "$name" missing
        [ -f "$name" ] && [ -r "$name" ] || damaged_copy "$name" unreadable
        case $early_sums in *"$(sha256 "$name")"*) ;; *) damaged_copy "$name" changed ;; esac
    done
    [ -x bin/python ] || damaged_copy bin/python changed
    listed=$(echo './@contents@' && sed -n 's|^[0-9a-f]*  |./|p' '@contents@')
    name=$({ printf '%s\n' "$listed" && names; } 2>/dev/null | LC_ALL=C sort | uniq -u | sed -n '1s|^\./||p')
    if [ -e "$name" ] || [ -L "$name" ]; then problem=added; else problem=missing; fi
    damaged_copy "$(printf %s "$name" | LC_ALL=C tr -c ' !#-Z_a-~' '[?*]')" "$problem"
}

if [ "${1-}" = --remove-unpacked ]; then
    each_place remove
    [ -n "$json" ] || echo "This user's unpacked copies are removed. The next start unpacks again."
    exit 0
fi

if ! each_place has_copy; then
    [ -e "$home/@payload@" ] || damaged '@payload@' missing
    [ -f "$home/@payload@" ] && [ -r "$home/@payload@" ] || damaged '@payload@' unreadable
    need cat chmod gzip mkdir mktemp mv rm tar
    each_place try_unpack || no_place
fi

if ! (cd "$copy" && is_intact) 2>/dev/null; then
    cd "$copy" 2>/dev/null || damaged_copy . unreadable
    name_damage
fi

# `push` trusts the authorities that the host does. The bundled OpenSSL does not know where they are kept.
for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem; do
    if [ -z "${SSL_CERT_FILE-}" ] && [ -r "$bundle" ]; then export SSL_CERT_FILE="$bundle"; fi
done
start_python "$copy" "$copy/@start@" "$@"
