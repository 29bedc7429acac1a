export type { Sidecar } from "../../client/sidecar";
