package transport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"roo-mcp-sidecar/prompt/rawjson"
)

// elicit puts a server's elicitation to the user, as the server wrote it, and
// returns the answer if it is one that the elicitation allows.
func (r *responder) elicit(ctx context.Context, request json.RawMessage) (json.RawMessage, error) {
	form, err := readElicitation(request)
	if err != nil {
		return nil, invalidParams("the elicitation cannot be shown: %v", err)
	}
	raw, err := r.link.opts.Elicit(ctx, request)
	if err != nil {
		return nil, err
	}
	var given struct {
		Action  string
		Content object
	}
	if err := json.Unmarshal(raw, &given); err != nil {
		return nil, invalidParams("the user's answer is unreadable: %v", err)
	}
	if given.Action != "accept" && given.Action != "decline" && given.Action != "cancel" {
		return nil, invalidParams("the user's answer has the unknown action %.100q", given.Action)
	}
	result := map[string]any{"action": given.Action}
	if given.Action == "accept" && form != nil {
		if result["content"], err = fillForm(form, given.Content); err != nil {
			return nil, invalidParams("the user's answer does not fit the form: %v", err)
		}
	}
	if task := rawjson.Member(request, "_meta", relatedTask); task != nil {
		result["_meta"] = object{relatedTask: task}
	}
	return rawjson.Marshal(result)
}

// readElicitation checks an elicitation and returns its form, or nil for a URL.
func readElicitation(request json.RawMessage) (*jsonschema.Resolved, error) {
	if len(request) == 0 || len(request) > maxRequestSize {
		return nil, fmt.Errorf("it is empty, nested too deeply or over %d KiB", maxRequestSize>>10)
	}
	var elicitation struct {
		Mode, URL       string
		RequestedSchema jsonschema.Schema
	}
	if err := json.Unmarshal(request, &elicitation); err != nil {
		return nil, err
	}
	switch elicitation.Mode {
	case "url":
		if page, err := url.Parse(elicitation.URL); err != nil || page.Scheme != "https" && page.Scheme != "http" {
			return nil, errors.New("its URL is not http or https")
		}
		return nil, nil
	case "form", "":
		form := &elicitation.RequestedSchema
		form.Schema = "" // a form uses only keywords that all drafts share
		if encoded, err := json.Marshal(form); err != nil || reference.Match(encoded) {
			return nil, errors.New("a form cannot use $ref")
		}
		return form.Resolve(nil)
	default:
		return nil, fmt.Errorf("its mode %.100q is unknown", elicitation.Mode)
	}
}

// reference finds $ref, which a flat form does not need and which could make the validator loop.
var reference = regexp.MustCompile(`"\$(ref|dynamicRef)":"`)

// fillForm adds the defaults of fields left out and validates the outcome. A
// field that is null was cleared by the user, and stays out.
func fillForm(form *jsonschema.Resolved, given object) (object, error) {
	content := object{}
	for name, field := range form.Schema().Properties {
		if field != nil {
			content[name] = field.Default
		}
	}
	maps.Copy(content, given)
	maps.DeleteFunc(content, func(_ string, value json.RawMessage) bool { return !present(value) })
	var decoded map[string]any
	if err := json.Unmarshal(rawjson.MustMarshal(content), &decoded); err != nil {
		return nil, err
	}
	return content, form.Validate(decoded)
}

// offerRequiredPages handles the error by which a 2025-11-25 server says that
// the user must visit a page first. The call is not repeated: nothing proves
// that it did nothing, or tells when the user is done. Other errors pass.
func (r *responder) offerRequiredPages(ctx context.Context, err error) error {
	server, ok := errors.AsType[*serverError](err)
	if !ok || server.wire.Code != mcp.CodeURLElicitationRequired || r.link.opts.Elicit == nil {
		return err
	}
	var data struct{ Elicitations []json.RawMessage }
	unreadable := json.Unmarshal(server.wire.Data, &data) != nil
	if unreadable || len(data.Elicitations) == 0 || len(data.Elicitations) > maxElicitations {
		return err
	}
	ctx, cancel := either(ctx, r.link.life)
	defer cancel()
	for _, request := range data.Elicitations {
		result, _ := r.elicit(ctx, request)
		if rawjson.Text(result, "action") != "accept" {
			return fmt.Errorf("the user did not open the page that the server requires: %w", err)
		}
	}
	return fmt.Errorf("the user is opening a page that the server requires; try again when they are done: %w", err)
}

func invalidParams(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}
