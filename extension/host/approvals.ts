export type { Approvals } from "../client/approvals";
