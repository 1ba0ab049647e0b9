package main

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// becomeOwner makes a process that runs as root the owner of the state
// directory. Files that root left there would lock the server out, and the
// state names a PHP command, which its owner must not get root to run.
func becomeOwner(dir string) error {
	var info syscall.Stat_t
	if os.Geteuid() != 0 || syscall.Stat(dir, &info) != nil || info.Uid == 0 {
		return nil
	}
	gid, groups, home := int(info.Gid), []int{}, "/"
	if owner, err := user.LookupId(strconv.Itoa(int(info.Uid))); err == nil { // A container's user may have no account.
		ids, _ := owner.GroupIds() // Without them it can do less.
		for _, id := range ids {
			if group, err := strconv.Atoi(id); err == nil {
				groups = append(groups, group)
			}
		}
		// Not the directory's group, which `chown USER` leaves as root's.
		if primary, err := strconv.Atoi(owner.Gid); err == nil {
			gid = primary
		}
		home = owner.HomeDir
	}
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(gid), syscall.Setuid(int(info.Uid)), os.Setenv("HOME", home)); err != nil {
		return fmt.Errorf("could not become user %d, who owns %s: %w", info.Uid, dir, err)
	}
	return nil
}
