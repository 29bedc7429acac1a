export type HostHandlers = Required<import("../../client/client").Handlers>;
