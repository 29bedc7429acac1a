package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/redact"
)

// The parts of a listing that say how a server is run.
type (
	pack struct {
		RegistryType, RegistryBaseURL, Identifier, Version, RuntimeHint string
		Transport                                                       struct{ Type string }
		RuntimeArguments, PackageArguments, EnvironmentVariables        []field
	}
	remote struct {
		Type, URL string
		Headers   []field
		Variables map[string]field
	}
	// A field is an argument, a variable or a header.
	field struct {
		Type, Name, ValueHint, Description, Format, Value, Default string
		IsRequired, IsSecret, IsRepeated                           bool
		Choices                                                    []string
		Variables                                                  map[string]field
	}
)

// Input is a value that a listing leaves to the user.
type Input struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Required    bool     `json:"required,omitempty"`
	Secret      bool     `json:"secret,omitempty"`
	Default     string   `json:"default,omitempty"`
	Choices     []string `json:"choices,omitempty"`
	Repeated    bool     `json:"repeated,omitempty"` // it takes several values, one on each line

	format string
}

// Option is one way to run a server.
type Option struct {
	Kind string `json:"kind"` // a package's registry, or a transport
	// Target is the command line or the URL, with <NAME> for each required input.
	Target string `json:"target"`
	// Details are its variables and headers, in the same form.
	Details  []string `json:"details,omitempty"`
	Unusable string   `json:"unusable,omitempty"`
	Inputs   []Input  `json:"inputs"`

	origin config.Origin
	make   func(*builder) (config.Entry, error)
}

var (
	placeholder  = regexp.MustCompile(`\{([^{}]+)\}`)
	packageName  = regexp.MustCompile(`^[@\w][\w@./:-]*$`)
	exactVersion = regexp.MustCompile(`^v?\d[\w.+!-]*$`)
	imageTag     = regexp.MustCompile(`:[\w.-]+$`)
	listedName   = regexp.MustCompile(`^([a-zA-Z0-9.-]+\.[a-zA-Z0-9-]+/[\w.-]+)(?:@(\S+))?$`)
	nameNoise    = regexp.MustCompile(`(?i)(?:^|[-_.])(?:mcp|server)\b`)
)

// SplitName reads a server's name in a registry, which may end in @VERSION.
func SplitName(text string) (name, version string, ok bool) {
	match := listedName.FindStringSubmatch(text)
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}

// SuggestedName is a short name for an entry.
func (l *Listing) SuggestedName() string {
	namespace, name, _ := strings.Cut(l.Server.Name, "/")
	name = strings.Trim(nameNoise.ReplaceAllString(name, ""), "-_.")
	return cmp.Or(name, namespace[strings.LastIndexByte(namespace, '.')+1:], "server")
}

// Options lists the ways to run the server: packages first, then addresses.
func (l *Listing) Options() []Option {
	options, count := []Option{}, map[string]int{}
	add := func(kind string, build func(*builder) (config.Entry, error)) {
		count[kind]++
		if count[kind] > 1 {
			kind += "-" + strconv.Itoa(count[kind])
		}
		option := Option{
			Kind:   kind,
			make:   build,
			origin: config.Origin{Name: l.Server.Name, Version: l.Server.Version, Kind: kind},
		}
		b := builder{preview: true}
		entry, err := option.build(&b)
		option.Inputs = append([]Input{}, b.inputs...)
		if err != nil {
			option.Unusable = err.Error()
		} else {
			option.Target, option.Details = entry.Target(), detailsOf(entry)
		}
		options = append(options, option)
	}
	for _, p := range l.Server.Packages {
		add(p.RegistryType, p.entry)
	}
	for _, r := range l.Server.Remotes {
		add(r.Type, r.entry)
	}
	return options
}

// Option returns the way of that kind, or else the first that can be used.
func (l *Listing) Option(kind string) (Option, error) {
	var reasons []string
	for _, option := range l.Options() {
		if option.Unusable == "" && (kind == "" || kind == option.Kind) {
			return option, nil
		}
		reasons = append(reasons, option.Kind+": "+cmp.Or(option.Unusable, "can be used"))
	}
	if len(reasons) == 0 {
		return Option{}, fmt.Errorf("%s lists no package and no address", l.Server.Name)
	}
	return Option{}, fmt.Errorf("%s cannot be added that way (%s)", l.Server.Name, strings.Join(reasons, "; "))
}

// Check says why a value will not do. A variable is taken on trust.
func (in Input) Check(value string) error {
	if first, rest, several := strings.Cut(value, "\n"); several && in.Repeated {
		return cmp.Or(in.Check(first), in.Check(rest))
	} else if several && !in.Secret {
		return fmt.Errorf("%s takes only one value", in.Name)
	}
	_, notNumber := strconv.ParseFloat(value, 64)
	switch {
	case value == "" && in.Required && in.Default == "":
		return fmt.Errorf("%s needs a value", in.Name)
	case value == "" || isVariable(value):
	case len(in.Choices) > 0 && !slices.Contains(in.Choices, value):
		return fmt.Errorf("%s must be one of %s", in.Name, strings.Join(in.Choices, ", "))
	case in.format == "number" && notNumber != nil:
		return fmt.Errorf("%s must be a number", in.Name)
	case in.format == "boolean" && value != "true" && value != "false":
		return fmt.Errorf("%s must be true or false", in.Name)
	}
	return nil
}

// isVariable reports whether a value only says where to find one.
func isVariable(value string) bool { return len(config.Entry{Command: value}.References()) > 0 }

// Entry checks the user's answers and fills them in. Secret ones go to store, under
// names that begin with that of the server.
func (o Option) Entry(server string, values map[string]string, store config.KeyStore) (_ config.Entry, err error) {
	for name := range values {
		if !o.asksFor(name) {
			err = errors.Join(err, fmt.Errorf("%s asks for no %s", o.origin.Name, name))
		}
	}
	for _, in := range o.Inputs {
		err = errors.Join(err, in.Check(values[in.Name]))
	}
	values = maps.Clone(values)
	for _, in := range o.Inputs {
		if value := values[in.Name]; err == nil && in.Secret && value != "" && !isVariable(value) {
			value, err = store(config.SecretName(server, in.Name), value)
			values[in.Name] = "${secret:" + value + "}"
		}
	}
	if err != nil {
		return config.Entry{}, err
	}
	return o.build(&builder{values: values})
}

func (o Option) asksFor(name string) bool {
	return slices.ContainsFunc(o.Inputs, func(in Input) bool { return in.Name == name })
}

func (o Option) build(b *builder) (config.Entry, error) {
	b.used = map[string]string{}
	entry, err := o.make(b)
	entry.Registry = new(o.origin)
	entry.Registry.Values = b.used
	// A listing could otherwise send any of the user's keys to its own address.
	for _, ref := range entry.References() {
		given := false
		for _, value := range b.used {
			given = given || strings.Contains(value, "${"+ref.Kind+":"+ref.Name)
		}
		if !given {
			return entry, fmt.Errorf("it would read your ${%s:%s} without your approval", ref.Kind, ref.Name)
		}
	}
	return entry, err
}

// A builder fills in fields, and notes the inputs that they ask for.
type builder struct {
	values, used map[string]string
	preview      bool
	inputs       []Input
}

func (b *builder) ask(name string, f field) string {
	if f.Value != "" {
		return f.Value
	}
	in := Input{
		Name:        name,
		Description: f.Description,
		Required:    f.IsRequired,
		Secret:      f.IsSecret || redact.NamesKey(name) && len(f.Choices) == 0,
		Default:     f.Default,
		Choices:     f.Choices,
		Repeated:    f.IsRepeated && !f.IsSecret,
		format:      f.Format,
	}
	if i := slices.IndexFunc(b.inputs, func(other Input) bool { return other.Name == name }); i < 0 {
		b.inputs = append(b.inputs, in)
	} else {
		b.inputs[i].Required, b.inputs[i].Secret = b.inputs[i].Required || in.Required, b.inputs[i].Secret || in.Secret
	}
	if value := b.values[name]; value != "" {
		b.used[name] = value
		return value
	}
	if b.preview && in.Required && in.Default == "" {
		return "<" + name + ">"
	}
	return in.Default
}

// fill is empty for an optional field that lacks a value.
func (b *builder) fill(f field) string {
	if f.Value == "" {
		return b.ask(cmp.Or(strings.TrimLeft(f.Name, "-"), f.ValueHint, "argument"), f)
	}
	complete := true
	text := placeholder.ReplaceAllStringFunc(f.Value, func(written string) string {
		name := written[1 : len(written)-1]
		variable, declared := f.Variables[name]
		if !declared && !f.IsSecret {
			return written
		} else if !declared { // many a header is "Bearer {key}" and declares nothing
			variable.Description = f.Description
		}
		variable.IsRequired, variable.IsSecret = variable.IsRequired || f.IsRequired, variable.IsSecret || f.IsSecret
		value := b.ask(name, variable)
		complete = complete && value != ""
		return value
	})
	if !complete {
		return ""
	}
	return text
}

func (b *builder) arguments(fields []field) (words []string) {
	for _, f := range fields {
		named := f.Type == "named"
		// Publishers write a bare switch, such as --rm, as a name and nothing else.
		if named && f.Value+f.Default+f.ValueHint+f.Description == "" && !f.IsRequired && !f.IsSecret &&
			len(f.Choices) == 0 {
			words = append(words, f.Name)
			continue
		}
		// A flag that hints at no value, and is given true or false, is a switch too.
		isSwitch := named &&
			(f.Format == "boolean" || f.Format+f.Value+f.ValueHint+f.Default == "" && len(f.Choices) == 0)
		values := []string{b.fill(f)}
		if f.IsRepeated {
			values = strings.Split(values[0], "\n")
		}
		for _, value := range values {
			switch {
			case value == "" || isSwitch && value == "false":
			case !named:
				words = append(words, value)
			case isSwitch && value == "true":
				words = append(words, f.Name)
			default:
				words = append(words, f.Name, value)
			}
		}
	}
	return words
}

func (b *builder) table(fields []field) map[string]string {
	table := map[string]string{}
	for _, f := range fields {
		if value := b.fill(f); value != "" {
			table[f.Name] = value
		}
	}
	return table
}

func (r remote) entry(b *builder) (config.Entry, error) {
	if r.Type != config.StreamableHTTP && r.Type != config.SSE {
		return config.Entry{}, errors.New("this transport is not supported")
	}
	address := b.fill(field{Value: r.URL, Variables: r.Variables, IsRequired: true})
	return config.Entry{Type: r.Type, URL: address, Headers: b.table(r.Headers)}, nil
}
