package prompt

import (
	"encoding/json"
	"strings"
)

// MessagesText joins the messages of a server's prompt into one text.
func MessagesText(messages []json.RawMessage) string {
	var parts []string
	for _, message := range messages {
		parts = append(parts, messageText(message))
	}
	return strings.Join(parts, paragraphBreak)
}

func messageText(raw json.RawMessage) string {
	var message struct {
		Role    string
		Content struct {
			Type, Text, URI string
			Resource        struct{ URI, Text string }
		}
	}
	_ = json.Unmarshal(raw, &message) // what is mistyped shows as empty
	content := message.Content
	text := content.Text + content.Resource.Text
	if text == "" {
		text = "[" + strings.TrimSpace(content.Type+" "+content.URI+content.Resource.URI) + "]"
	}
	if message.Role == "assistant" {
		return "Assistant: " + text
	}
	return text
}
