package api

// An Agent is another MCP client that is installed on this machine.
type Agent struct {
	ID        string `json:"id"`   // as `setup` and `connect` take it, such as claude-code
	Name      string `json:"name"` // such as Claude Code
	Path      string `json:"path"` // the config file that has, or would get, the gateway's entry
	Connected bool   `json:"connected"`
	// Direct names the servers that the agent runs by itself, and that setup would move.
	Direct []string `json:"direct,omitempty"`
	// Problem says why the agent cannot be set up.
	Problem string `json:"problem,omitempty"`
}

// SetupRequest says what to move.
type SetupRequest struct {
	// Agents are IDs. None means every installed agent.
	Agents []string `json:"agents,omitempty"`
	// Share names the servers that get one process for each workspace. "*" means all that can.
	Share []string `json:"share,omitempty"`
	// LogContent switches that setting on, until setup is undone.
	LogContent bool `json:"logContent,omitempty"`
	// PlanID, if set, is that of the plan that the user was shown. Setup fails if it no longer holds.
	PlanID string `json:"planId,omitempty"`
}

// Setup is a plan, or the outcome of carrying it out or of undoing it.
type Setup struct {
	PlanID  string        `json:"planId,omitempty"`
	Agents  []SetupAgent  `json:"agents"`
	Servers []SetupServer `json:"servers"`
	// Changes is false if there is, or was, nothing to do.
	Changes bool `json:"changes"`
}

// SetupAgent is what setup does to one agent's config.
type SetupAgent struct {
	Agent
	// Notes are whole sentences, such as who asks for approval afterwards.
	Notes []string `json:"notes,omitempty"`
}

// SetupServer is one server, which several agents may have had.
type SetupServer struct {
	Name   string `json:"name"`
	Target string `json:"target"` // the command line or URL, masked
	// Destination is our config file that gets it. It is empty if no agent's entry can move.
	Destination string        `json:"destination,omitempty"`
	CanShare    bool          `json:"canShare,omitempty"`
	From        []SetupOrigin `json:"from"`
	Notes       []string      `json:"notes,omitempty"`
}

// SetupOrigin is a server's entry in one agent's file.
type SetupOrigin struct {
	Agent string `json:"agent"` // the agent's name
	Name  string `json:"name"`
	Path  string `json:"path"`
	// Stays says why the entry is not moved. It is empty for one that is.
	Stays string `json:"stays,omitempty"`
}
