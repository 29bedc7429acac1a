package workspace

import (
	"cmp"
	"os"
	"strings"

	"golang.org/x/sys/windows"
)

// finalPath asks the system, since filepath.EvalSymlinks follows neither a
// junction nor a substituted drive.
func finalPath(folder string) (string, error) {
	file, err := os.Open(folder)
	if err != nil {
		return "", err
	}
	defer file.Close()
	name := make([]uint16, windows.MAX_LONG_PATH)
	_, err = windows.GetFinalPathNameByHandle(windows.Handle(file.Fd()), &name[0], uint32(len(name)), 0)
	return strings.NewReplacer(`\\?\UNC\`, `\\`, `\\?\`, "").Replace(windows.UTF16ToString(name)), err
}

// systemConfigFolder asks the system, since any process can change %ProgramData%.
func systemConfigFolder() string {
	folder, _ := windows.KnownFolderPath(windows.FOLDERID_ProgramData, 0)
	return cmp.Or(folder, `C:\ProgramData`)
}
