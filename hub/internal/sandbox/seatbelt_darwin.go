package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/proc"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// baseProfile is what runtimes need to start. It names no service that holds
// keys or starts programs, such as the keychain's or Launch Services. Of the
// sysctls it leaves out kern.procargs2, which shows other processes' environment.
// The two fcntl commands change a file through a read-only descriptor.
const baseProfile = `(version 1)
(deny default)
(allow process-exec process-fork user-preference-read ipc-posix-sem ipc-posix-shm iokit-get-properties)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "net.routetable.") (sysctl-name "kern.argmax")
  (sysctl-name "kern.boottime") (sysctl-name "kern.hostname") (sysctl-name "kern.maxfilesperproc")
  (sysctl-name "kern.maxproc") (sysctl-name "kern.ngroups") (sysctl-name "kern.secure_kernel")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.version") (sysctl-name "sysctl.proc_cputype")
  (sysctl-name "sysctl.proc_translated") (sysctl-name "vm.loadavg"))
(deny system-fcntl (fcntl-command 80 110))
(allow system-socket (socket-domain AF_UNIX))
(allow signal process-info* (target same-sandbox))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.system.logger") (global-name "com.apple.logd")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.PowerManagement.control"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow file-read*)
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
`

// certificateService can fetch addresses by itself, so only a program with some network gets it.
const certificateService = `(allow mach-lookup (global-name "com.apple.trustd.agent"))
`

const openNetwork = `(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket (socket-domain AF_ROUTE))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.dnssd.service") (global-name "com.apple.networkd"))
`

func findEnforcer(string, []string) (string, error) {
	if _, err := os.Stat(sandboxExec); err != nil {
		return "", errors.New(sandboxExec + ", a part of macOS, is missing")
	}
	return sandboxExec, nil
}

func enforcerAdvice(error) string { return "" }

// enclose gives sandbox-exec its profile, in which the last rule that matches
// decides. Paths are parameters, so that none can be read as a rule.
func (s *session) enclose(outer *proc.Program) (err error) {
	var profile strings.Builder
	profile.WriteString(baseProfile)
	rule := func(action, filter string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprint("P", len(outer.Args))
			outer.Args = append(outer.Args, "-D", name+"="+path)
			closing := strings.Repeat(")", strings.Count(filter, "("))
			fmt.Fprintf(&profile, "(%s (%s (param %q)))%s\n", action, filter, name, closing)
		}
	}
	if s.temp, err = os.MkdirTemp("/private/tmp", "sandbox-"); err != nil {
		return err
	}
	s.atEnd.add(func() { _ = os.RemoveAll(s.temp) })
	rule("allow network-bind", "local unix-socket (subpath", s.temp)
	rule("allow network-outbound", "remote unix-socket (subpath", s.temp)
	if s.readable != nil {
		rule("deny file-read*", "subpath", s.home)
		rule("allow file-read-metadata", "subpath", s.home)
		rule("allow file-read*", "subpath", slices.Concat(s.readable, s.writable)...)
		rule("allow file-read*", "literal", s.dir)
	}
	names := slices.Concat(config.TriggerFolders, slices.Sorted(maps.Keys(config.TriggerFiles)))
	for _, name := range gitTriggers {
		names = append(names, ".git/"+name)
	}
	for i, name := range names {
		names[i] = inAnyCase(name)
	}
	// Only names below a writable folder count: an agent's worktree is itself within .claude.
	for _, folder := range sorted(s.writable) {
		below := "^" + regexp.QuoteMeta(strings.TrimSuffix(folder, "/")) + "/(.*/)?"
		rule("allow file-write*", "subpath", folder)
		rule("deny file-write*", "regex", below+"("+strings.Join(names, "|")+")(/|$)", below+inAnyCase(".git")+"$")
	}
	rule("deny file-write*", "subpath", s.readOnly...)
	pinned := s.pinned(slices.Concat(s.anchors, s.hidden, []string{filepath.Join(s.dir, ".git")}))
	rule("deny file-write-unlink", "literal", sorted(pinned)...)
	rule("deny file-read* file-write*", "subpath", s.hidden...)
	// Resolving a path to its own folders looks at each folder on the way.
	rule("allow file-read-metadata", "subpath", s.state)
	rule("allow file-read* file-write*", "subpath", append([]string{s.temp}, s.own...)...)
	rule("allow file-read*", "literal", s.self)
	if under(s.dir, s.state) {
		rule("allow file-read*", "literal", s.dir)
	}
	if s.anyHost || s.someHosts {
		profile.WriteString(certificateService)
	}
	if s.anyHost {
		profile.WriteString(openNetwork)
	} else {
		if s.proxy, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
			return err
		}
		s.atEnd.add(func() { s.proxy.Close() })
		port := s.proxy.Addr().(*net.TCPAddr).Port
		fmt.Fprintf(&profile, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", port)
	}
	outer.Args = append(outer.Args, "-p", profile.String())
	return nil
}

// inAnyCase returns a pattern for a name on a disk that ignores case.
func inAnyCase(name string) string {
	var pattern strings.Builder
	for _, r := range name {
		fmt.Fprintf(&pattern, "[%c%c]", r, unicode.ToUpper(r))
	}
	return pattern.String()
}

// scopeSockets has nothing to add to the profile.
func scopeSockets() error { return nil }

// systemGaps tries what only the profile stops.
func systemGaps(p probe) (gaps []string) {
	if _, err := unix.SysctlRaw("kern.procargs2", p.Outsider); err == nil {
		gaps = append(gaps, "other processes' environment can be read")
	}
	return gaps
}
