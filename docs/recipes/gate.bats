#!/usr/bin/env bats
# An acceptance test for a node. LOAD is the command that puts traffic on the fabric.

@test "every port is up" {
	rdmatop list -q --fail-if 'state!=ACTIVE'
}

@test "the fabric stays clean under load" {
	rdmatop diff --fail-if 'errors>0' --fail-if 'retransmits>0' --fail-if 'link_changes>0' \
		-- sh -c "${LOAD:?}"
}
