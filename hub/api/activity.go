package api

import "time"

// Activity is one call in the activity log. A record of an earlier release lacks the optional fields.
type Activity struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`

	Agent     string `json:"agent,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	Session   string `json:"session,omitempty"` // one run of the agent's gateway, window or command

	Server      string `json:"server"`
	Tool        string `json:"tool"`
	ApprovedBy  string `json:"approvedBy,omitempty"`
	Rule        string `json:"rule,omitempty"` // the rule that allowed, denied or asked
	Outcome     string `json:"outcome"`
	DurationMs  int64  `json:"durationMs"`
	ResultBytes int    `json:"resultBytes"`
	Tokens      int    `json:"tokens,omitempty"` // an estimate for the text that the agent got

	// Arguments and Result are kept only with the setting logContent. They are masked and cut.
	Arguments string `json:"arguments,omitempty"`
	Result    string `json:"result,omitempty"`
}

// ActivityFilter picks records. An empty field matches all.
type ActivityFilter struct {
	Agent, Server string
	Since         time.Time
}

// Usage adds up calls.
type Usage struct {
	Name       string `json:"name"`
	Calls      int    `json:"calls"`
	Errors     int    `json:"errors"` // calls that failed or were invalid
	Denied     int    `json:"denied"`
	DurationMs int64  `json:"durationMs"`
	Tokens     int    `json:"tokens"`
}

// Unused is an enabled server's tools that nobody has called.
type Unused struct {
	Server string   `json:"server"`
	Tools  []string `json:"tools"`
	All    bool     `json:"all"`    // none of its tools was called
	Tokens int      `json:"tokens"` // what their definitions cost in each request
}

// ActivitySummary adds up the activity log.
type ActivitySummary struct {
	Agents  []Usage  `json:"agents"`
	Servers []Usage  `json:"servers"`
	Unused  []Unused `json:"unused"`
}
