import type { ModelPorts } from "../models/models.ts";
import type { WindowPorts } from "../protocol/ports.ts";
import type { FilePorts } from "../tools/files/files.ts";

/** All that the product needs from the editor. */
export interface Ports extends WindowPorts, FilePorts, ModelPorts {}
