package sandbox

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// socketFilter returns a seccomp program for bwrap to read. A read-only mount does not keep
// anyone from a socket file, and through those one reaches the daemon, the keychain, ssh-agent,
// the display and Docker. So Unix sockets can be opened only where Landlock limits them.
func socketFilter(ownSockets bool) (*os.File, error) {
	arch := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if arch == 0 {
		return nil, errors.New("it exists only for x64 and arm64")
	}
	const (
		callAt, archAt, firstArgAt, secondArgAt = 0, 4, 16, 24 // in struct seccomp_data

		x32Calls, socketTypeMask = 0x40000000, 0xf
	)
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	deny := bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	var program []bpf.Instruction
	add := func(steps ...bpf.Instruction) { program = append(program, steps...) }
	load := func(at uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: at, Size: 4} }
	when := func(test bpf.JumpTest, value uint32, then ...bpf.Instruction) []bpf.Instruction {
		return append([]bpf.Instruction{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))}}, then...)
	}
	allowOnly := func(steps []bpf.Instruction, values ...uint32) []bpf.Instruction {
		for _, value := range values {
			steps = append(steps, when(bpf.JumpEqual, value, allow)...)
		}
		return append(steps, deny)
	}

	add(load(archAt))
	add(when(bpf.JumpNotEqual, arch, deny)...)
	add(load(callAt))
	add(when(bpf.JumpGreaterOrEqual, x32Calls, deny)...)
	// io_uring opens sockets unseen, and the others are the kernel's own keychain.
	for _, call := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY} {
		add(when(bpf.JumpEqual, call, deny)...)
	}
	family := []bpf.Instruction{load(firstArgAt)}
	families := []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	pairs := []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}
	if ownSockets {
		families, pairs = append(families, unix.AF_UNIX), append(pairs, unix.SOCK_DGRAM)
	}
	add(when(bpf.JumpEqual, unix.SYS_SOCKET, allowOnly(family, families...)...)...)
	// A pair serves as a pipe, but one for datagrams could send to any socket file.
	kind := []bpf.Instruction{load(secondArgAt), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: socketTypeMask}}
	add(when(bpf.JumpEqual, unix.SYS_SOCKETPAIR, allowOnly(kind, pairs...)...)...)
	add(allow)

	raw, err := bpf.Assemble(program)
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	return reader, binary.Write(writer, binary.NativeEndian, raw)
}
