// Package prompt decides what a model sees of MCP servers and how its answers
// are read: tool names, schemas and definitions, argument repair, tool search,
// the text of results and the system prompt.
//
// It does no I/O and knows nothing of connections, configuration or approval.
// The same input always gives the same bytes, so providers' prompt caches hold.
package prompt
