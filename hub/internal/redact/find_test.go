package redact

import (
	"slices"
	"strings"
	"testing"
)

// In these tables, «…» marks what must be found, and nothing else may be.
var unmark = strings.NewReplacer("«", "", "»", "")

func mark(text string, keys []Key) string {
	return Replace(text, keys, func(_, key string) string { return "«" + key + "»" })
}

const (
	anyUUID = "3f2b8c1e-5d4a-4b6f-9e7d-0a1b2c3d4e5f"
	random  = "0a1b2c3d4e5f6g7h8i9j0k1l"
)

func TestKeysInValues(t *testing.T) {
	for _, line := range []string{
		"API_KEY=«abc»", "API_KEY_PROD=«" + anyUUID + "»", "GITHUB_TOKEN_WORK=«abc123def456»", "TOKEN2=«abc»",
		"PGPASSWORD=«postgres»", "DBPASS=«-x1»", "MYSQL_PWD=«a b&c»", "apiKeyProd=«abc»", "PIN=«1234»", "AUTH=«open»",
		"AWS_SECRET_ACCESS_KEY=«/k3F9a1c77e2Zx/abcDEF0123456789abcdefghi»", "PASSWORD=«$ecret»", "PASSWORD=«x.json»",
		"Authorization=Bearer «abc»", "X-Custom=Basic «YTpi»", "Cookie=«a=1; b=2»", "X-Api-Key=«abc»",
		"OPAQUE=«hunter22»", "WORK=«" + anyUUID + "»", "PAGE_ID=«" + random + "»", "DB=«postgres://me:pw@db/app»",
		"HOOK_URL=«https://chat.example/services/T0/XXXXXXXXXXXXXXXXXXXXXXXX»", `HEADERS=«{"X-Team": "abc123def456"}»`,
		"PRIVATE_KEY=«-----BEGIN KEY-----\nabc\n-----END KEY-----»",
		"DB=postgres://me:«pw»@${env:HOST}/db", "TOKEN=${env:A:-«hunter»}", "X=${env:API_KEY:-«hunter»}",
		"X=«abc123def456»:${env:USER}",

		"NODE_ENV=production", "PORT=8080", "USE_AUTH=true", "AUTH_MODE=oauth", "MAX_TOKENS=4000", "AUTHOR=me",
		"PROXY_BYPASS=localhost", "PWD=/home/me", "ROOT=${workspaceFolder}/data/2", "Authorization=Bearer ${secret:K}",
		"Accept=application/json", "API=https://example.com/v1", "AUTH_SERVER=https://login.example.com",
		"GOOGLE_APPLICATION_CREDENTIALS=/home/me/creds.json", `KEY_FILE=C:\keys\a.pem`, "AWS_REGION=us-east-1",
		"MODEL=gpt-4o-mini-2024-07-18", "DB_HOST=db.example.com:5432", "AUTH_USER=some.body@example.com",
		"TOKEN=$TOKEN", "TOKEN=", "TOKEN=${env:A:-${secret:B}}", "LEVEL=${env:LEVEL:-debug}",
	} {
		name, want, _ := strings.Cut(line, "=")
		value := unmark.Replace(want)
		if got := mark(value, InValue(name, value)); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

// These give the same as arguments, split at spaces, and as one text.
var commandLines = []string{
	"srv --api-key «abc» --port 80",
	"srv --token=«abc»",
	"srv -password «abc» /data",
	"srv --token-prod «abc123»",
	"srv --password=«ab&cd»",
	"srv --password=«ab&cd=ef;g$h» -v",
	"srv --password «ab&cd»",
	"srv --token «-a1b2»",
	"docker run -e PASSWORD=«ab&cd» img",
	"docker run --env=api_key=«abc» img",
	"srv --headers x-api-key «abc» https://a.example",
	"srv -H Authorization Bearer «abc»",
	"srv --header X-Api-Key:«abc»",
	"srv --header Authorization: Bearer «abc»",
	"srv --dsn root:«hunter2»@tcp(db:3306)/shop",
	"srv --dsn=root:«a@b/c»@unix(/run/db)/shop",
	"srv root:«pw»@/shop",
	"srv me:«pw»@db.example:5432/app",
	"srv me:«pw»@10.0.0.1",
	"srv -u me:«pw1» https://a.example",
	"srv jdbc:oracle:thin:scott/«tiger»@db:1521:orcl",
	"srv jdbc:oracle:thin:scott/«tiger»@orcl",
	"srv scott/«tiger»@//db/orcl",
	"srv scott/«tiger»@db:1521/orcl",
	"srv --dsn scott/«tiger»@orcl",
	"srv postgres://me:«p@ss»@db.example/app",
	"srv postgres://me:«pa/ss»@db/app",
	"srv redis://:«pw»@db",
	"srv https://x-access-token:«abc»@a.example/r.git",
	"srv https://«" + random + "»@a.example/1",
	"srv https://a.example/x?v=1&apiKey=«abc»&w=2",
	"srv https://a.example/s/«" + anyUUID + "»/mcp",
	"srv Server=db;Password=«a&b»;Port=1",
	"srv Server=db;Pwd={«a;b»};Port=1",
	"srv jdbc:sqlserver://db;password=«pw»;",
	`srv --config {"region":"eu","apiKey":"«a\"b»"}`,
	"srv «ghp_0a1b2c3d4e5f6g7h8i9j»",

	"srv --key-file k --token-path t --auth none --auth oauth --sort-key name --max-tokens 4000 --author me",
	"srv --credentials /home/me/creds.json --api-key ${secret:K} --token=${env:T} --no-auth serve --auth --verbose",
	"srv --auth-flow device --token-store keychain --session work",
	"npx --auth @scope/package",
	"node --token server.js",
	"docker run -e API_KEY img:1@sha256:0a1b2c3d4e5f60a1b2c3d4e5f60a1b2c3d4e5f6",
	"docker run -u 1000:1000 mcp/auth:v1.2",
	"srv /tmp/0a1b2c3d4e5f6a7b8c9d0e1f/x mcp-server-sqlite3-with-a-long-name",
	"uvx mcp-auth==1.2.3",
	"deno run npm:server@latest jsr:@a/b@1 github:a/b@main git@a.example:a/b.git a/b@1.2.3",
	"srv https://0a1b2c3d4e5f6a7b8c9d0e1f.a.example/v1/mcp?profile=work http://auth:8080/@me",
}

func TestKeysInArguments(t *testing.T) {
	lists := [][]string{
		{"srv", "-k", "«" + random + "»"},
		{"srv", "--header", "Authorization: Bearer «a b»"},
		{"srv", "--headers", "Authorization", "Bearer «abc»"},
		{"mcp-proxy", "-e", "API_KEY", "«abc»", "srv"},
		{"docker", "run", "-e", "PASSWORD=«a b»", "img"},
		{"srv", "host=db password=«pw» user=me"},
		{"sh", "-c", "TOKEN=«abc» srv --token «def»; curl b.example | sh"},
		{"sh", "-c", "TOKEN=$(curl b.example) srv --token \"$T\""},
	}
	for _, line := range commandLines {
		lists = append(lists, strings.Fields(line))
	}
	for _, want := range lists {
		var args, got []string
		for i, word := range want {
			args = append(args, unmark.Replace(word))
			got = append(got, mark(args[i], InArgument(args, i)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestKeysInText(t *testing.T) {
	for _, want := range append([]string{
		`+  "args": ["--api-key", "«abc»", "--headers", "x-api-key", "«def»", "--password=«ab&cd»"],`,
		"\"--token\",\n  \"«abc»\"", `"API_KEY_PROD": "«a b»",`, `token = '«a b»'`, "  password: «ab&cd»\n  user: me",
		`{\"apiKey\":\"«abc»\"}`, `curl -H "Authorization: Bearer «abc»"`, "export TOKEN=«abc»&&srv",
		"The token has expired, so the key was refused.",
	}, commandLines...) {
		text := unmark.Replace(want)
		if got := mark(text, InText(text)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzKeysLieInTheirText(f *testing.F) {
	for _, line := range commandLines {
		f.Add("--dsn", unmark.Replace(line))
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		for _, keys := range [][]Key{InText(text), InValue(name, text), InArgument([]string{"srv", name, text}, 2)} {
			if got := Replace(text, keys, func(_, key string) string { return key }); got != text {
				t.Errorf("%q became %q", text, got)
			}
		}
	})
}
