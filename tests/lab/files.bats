#!/usr/bin/env bats
# Files as an ordinary user, and in a chroot that has no /proc.
# shellcheck disable=SC2154,SC2016
load lab

setup() { cd "$(mktemp -dp /dev/shm)" && chmod 777 .; }

without_proc() { unshare -m sh -c 'mount -t tmpfs none /proc && exec "$@"' - "$@"; }

@test "files are replaced without /proc, with and without privilege" {
	for user in env "${NOBODY[*]}"; do
		read -ra as <<<"$user"
		"${as[@]}" install -m 640 /dev/null rows.json
		owner=$(stat -c %U rows.json)
		without_proc "${as[@]}" rdmatop list --no-warn -o rows.json
		holds 'map(.device) == ["rxe0", "rxe1"]' rows.json
		[ "$(stat -c '%U %a' rows.json)" = "$owner 640" ]
		[ "$(ls -A)" = rows.json ]
		rm rows.json
	done
}

@test "run finds its own shim without /proc, not the current folder's, and says that it cannot count" {
	cp /tmp/bin/librdmatop-shim.so .
	run -123 --separate-stderr without_proc rdmatop run -q -- printenv LD_PRELOAD
	[ "$output" = /tmp/bin/librdmatop-shim.so ]
	[[ $stderr == *'/proc is not mounted'* ]]
}

@test "a user who replaces another's file keeps its mode and a shared group, and is warned" {
	install -o root -g 34 -m 664 /dev/null rows
	run -0 setpriv --reuid=nobody --regid=nogroup --groups=34 rdmatop list -o rows
	[[ $output == *'cannot keep owner 0:34'* ]]
	[ "$(stat -c '%U:%g %a' rows)" = 'nobody:34 664' ]
}

@test "another user's link in a sticky folder is not followed, where the kernel would not" {
	chmod +t .
	"${NOBODY[@]}" ln -s target link
	sysctl -q fs.protected_symlinks=1
	refused 'Permission denied' list -o link
	[ ! -e target ]
}
