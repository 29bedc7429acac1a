package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type elicitResult struct {
	Action  string                     `json:"action"`
	Content map[string]json.RawMessage `json:"content,omitzero"`
}

// elicit puts a server's question to the user, as the server wrote it, and
// returns the answer if it is one that the question allows.
func (s *Session) elicit(ctx context.Context, request json.RawMessage) (json.RawMessage, error) {
	form, err := readQuestion(request)
	if err != nil {
		return nil, invalidParams("the question cannot be shown: %v", err)
	}
	raw, err := s.opts.Elicit(ctx, request)
	if err != nil {
		return nil, err
	}
	var result elicitResult
	if err := json.Unmarshal(raw, &result); err != nil {
		return nil, invalidParams("the user's answer is unreadable: %v", err)
	}
	switch {
	case result.Action != "accept" && result.Action != "decline" && result.Action != "cancel":
		return nil, invalidParams("the user's answer has the unknown action %.100q", result.Action)
	case result.Action != "accept" || form == nil:
		result.Content = nil
	default:
		if result.Content, err = fillForm(form, result.Content); err != nil {
			return nil, invalidParams("the user's answer does not fit the form: %v", err)
		}
	}
	return mustJSON(result), nil
}

// readQuestion checks an elicitation and returns its form, or nil for a URL.
func readQuestion(request json.RawMessage) (*jsonschema.Resolved, error) {
	if len(request) == 0 || len(request) > maxRequestSize {
		return nil, fmt.Errorf("it is empty, nested too deeply or over %d KiB", maxRequestSize>>10)
	}
	var question struct {
		Mode, URL       string
		RequestedSchema jsonschema.Schema
	}
	if err := json.Unmarshal(request, &question); err != nil {
		return nil, err
	}
	switch question.Mode {
	case "url":
		if page, err := url.Parse(question.URL); err != nil || page.Scheme != "https" && page.Scheme != "http" {
			return nil, errors.New("its URL is not http or https")
		}
		return nil, nil
	case "form", "":
		form := &question.RequestedSchema
		form.Schema = "" // a form uses only keywords that all drafts share
		if hasReference(form) {
			return nil, errors.New("a form cannot use $ref")
		}
		return form.Resolve(nil)
	default:
		return nil, fmt.Errorf("its mode %.100q is unknown", question.Mode)
	}
}

// hasReference finds what a flat form has no use for, and what could send the
// validator round in circles.
func hasReference(form *jsonschema.Schema) bool {
	var walk func(value any) bool
	walk = func(value any) bool {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				if _, text := member.(string); text && (key == "$ref" || key == "$dynamicRef") || walk(member) {
					return true
				}
			}
		case []any:
			return slices.ContainsFunc(value, walk)
		}
		return false
	}
	var tree any
	data, err := json.Marshal(form)
	return err != nil || json.Unmarshal(data, &tree) != nil || walk(tree)
}

// fillForm adds the defaults of fields left empty and validates the outcome.
func fillForm(form *jsonschema.Resolved, content map[string]json.RawMessage) (map[string]json.RawMessage, error) {
	if content == nil {
		content = map[string]json.RawMessage{}
	}
	for name, field := range form.Schema().Properties {
		if content[name] == nil && field != nil && present(field.Default) {
			content[name] = field.Default
		}
	}
	var decoded map[string]any
	if err := json.Unmarshal(mustJSON(content), &decoded); err != nil {
		return nil, err
	}
	return content, form.Validate(decoded)
}

// offerRequiredPages handles the error by which a 2025-11-25 server says that
// the user must visit a page first. The call is not repeated: nothing proves
// that it did nothing, or tells when the user is done. Other errors pass.
func (s *Session) offerRequiredPages(ctx context.Context, err error) error {
	server, ok := errors.AsType[*serverError](err)
	if !ok || server.wire.Code != mcp.CodeURLElicitationRequired || s.opts.Elicit == nil {
		return err
	}
	var data struct{ Elicitations []json.RawMessage }
	if json.Unmarshal(server.wire.Data, &data) != nil || len(data.Elicitations) == 0 || len(data.Elicitations) > maxServing {
		return err
	}
	ctx, cancel := s.within(ctx)
	defer cancel()
	for _, request := range data.Elicitations {
		var result elicitResult
		raw, askErr := s.elicit(ctx, request)
		if askErr != nil || json.Unmarshal(raw, &result) != nil || result.Action != "accept" {
			return fmt.Errorf("the user did not open the page that the server requires: %w", err)
		}
	}
	return fmt.Errorf("the user is opening a page that the server requires; try again when they are done: %w", err)
}

func invalidParams(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}
