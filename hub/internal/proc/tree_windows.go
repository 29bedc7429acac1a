package proc

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// os/exec keeps no handle to the first thread, which ResumeThread would need.
var ntResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// tree is a job object. Windows ends its processes when our handle closes,
// however we die.
type tree struct{ job windows.Handle }

// command runs programs directly and everything else through cmd.exe.
func command(p Program) (*exec.Cmd, error) {
	path, args := behindShim(p)
	if ext := strings.ToLower(filepath.Ext(path)); ext == ".exe" || ext == ".com" {
		cmd := exec.Command(path, args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{}
		return cmd, nil
	}
	line, err := scriptCommandLine(path, args)
	if err != nil {
		return nil, err
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return nil, fmt.Errorf("cannot find cmd.exe: %w", err)
	}
	cmd := exec.Command(filepath.Join(system, "cmd.exe"))
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: line}
	return cmd, nil
}

// nodeShim matches the script that npm writes for a plain Node program.
var nodeShim = regexp.MustCompile(`CALL :find_dp0\s+IF EXIST "%dp0%\\node\.exe" \([^)]*\) ELSE \([^)]*\)\s+` +
	`endLocal .* "%_prog%" +"%dp0%\\([^"%]+)" %\*\s*$`)

// behindShim returns what such a script would run, so that no cmd.exe reads the
// arguments or stays in memory. Anything else comes back unchanged.
func behindShim(p Program) (path string, args []string) {
	if strings.EqualFold(filepath.Ext(p.Path), ".cmd") {
		script, _ := os.ReadFile(p.Path)
		dir := filepath.Dir(p.Path)
		if match := nodeShim.FindSubmatch(script); match != nil {
			if node := cmp.Or(OnPath("node.exe", dir), OnPath("node", p.Env["PATH"])); node != "" {
				return node, append([]string{filepath.Join(dir, string(match[1]))}, p.Args...)
			}
		}
	}
	return p.Path, p.Args
}

// startTree keeps the child suspended until it is in the job, so that nothing
// it starts is born outside.
func startTree(cmd *exec.Cmd) (*tree, error) {
	t, err := newJob()
	if err != nil {
		return nil, fmt.Errorf("creating a job object: %w", err)
	}
	const flags = windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP
	cmd.SysProcAttr.CreationFlags = flags
	if err := cmd.Start(); err != nil {
		t.release()
		return nil, err
	}
	if err := t.adopt(cmd.Process.Pid); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		t.release()
		return nil, fmt.Errorf("placing it in a job object: %w", err)
	}
	return t, nil
}

func newJob() (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	// A fresh variable could move with the stack while the call holds only its address as a number.
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&killOnClose)), uint32(unsafe.Sizeof(killOnClose))); err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	return &tree{job: job}, nil
}

var killOnClose = windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{
	BasicLimitInformation: windows.JOBOBJECT_BASIC_LIMIT_INFORMATION{
		LimitFlags: windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
	},
}

func (t *tree) adopt(pid int) error {
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME
	process, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	if err := windows.AssignProcessToJobObject(t.job, process); err != nil {
		return err
	}
	if status, _, _ := ntResumeProcess.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// terminate kills: Windows has no gentler signal for a process without a console.
func (t *tree) terminate() { t.kill() }
func (t *tree) kill()      { _ = windows.TerminateJobObject(t.job, 1) }
func (t *tree) release()   { _ = windows.CloseHandle(t.job) }

// alive need not count the job's processes, since release ends any that remain.
func (t *tree) alive() bool { return false }

func fatalSignal(*os.ProcessState) string { return "" }
