//go:build linux || darwin

package sandbox

import "strings"

// credentials are the usual places of keys, relative to the home folder.
var credentials = append(
	strings.Fields(`
	.ssh .gnupg .aws .azure .kube .docker .oci .password-store .terraform.d .pki .mozilla .thunderbird
	.netrc .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf .git-credentials .vault-token .Xauthority
	.bash_history .zsh_history .mcp-auth .claude .claude.json .gemini .codeium .cline .copilot
	.codex/auth.json .codex/config.toml .cursor/mcp.json
	.cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
	.config/gcloud .config/gh .config/glab-cli .config/git/credentials .config/op .config/rclone .config/sops
	.config/containers/auth.json .config/github-copilot .config/opencode .config/Claude .config/Code/User .config/Cursor/User
	.config/google-chrome .config/chromium .config/BraveSoftware .config/microsoft-edge
	.local/share/keyrings .local/share/kwalletd .local/share/opencode .vscode-server/data/User
	Library/Keychains Library/Cookies Library/Safari Library/Thunderbird`),
	"Library/Application Support/Google/Chrome",
	"Library/Application Support/Firefox",
	"Library/Application Support/Claude",
	"Library/Application Support/Code/User",
	"Library/Application Support/Cursor/User",
	"Library/Application Support/BraveSoftware",
	"Library/Application Support/Microsoft Edge",
	"Library/Application Support/Chromium",
)

// startupFiles make programs run code from the home folder. They matter only if
// "write" names that folder.
var startupFiles = strings.Fields(`.profile .bashrc .bash_profile .bash_login .zshrc .zshenv .zprofile
	.gitconfig .config .local/bin .codex .cursor Library/LaunchAgents`)

// gitTriggers are in .git, the rest of which a commit has to write.
var gitTriggers = strings.Fields(`hooks info config config.worktree commondir modules worktrees`)
