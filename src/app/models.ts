import type { ResolveModel } from "../models/model.ts";
import type { Core, Part } from "./core.ts";

/** What models need from the editor. All optional, so that the core runs without one. */
export type ModelPorts = object;

export interface Models extends Part {
  resolve: ResolveModel;
}

export function createModels(_core: Core): Models {
  return { resolve: () => Promise.reject(new Error("Models are not built yet.")) };
}
