package foreign

import (
	"slices"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/config"
)

// KeyFields names the fields that hold a credential in clear.
func (f Found) KeyFields() (fields []string) {
	f.Read().MapKeys(func(field, _, key string) string {
		fields = append(fields, field)
		return key
	})
	return slices.Compact(fields)
}

// MoveKeys puts ${secret:…} in the place of each credential.
func (f *Found) MoveKeys(store config.KeyStore) (err error) {
	tree, _ := hujson.Parse(slices.Clone(f.Entry))
	config.ReplaceKeysIn(tree, func(_, name, key string) string {
		if err == nil {
			name, err = store(config.SecretName(f.Name, name), key)
		}
		return "${secret:" + name + "}"
	})
	f.Entry = tree.Pack()
	return err
}
