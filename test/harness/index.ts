export type { Call, Endpoint } from '../../local/demo-broker/call.ts';
export { demoCatalog, OTHER_PLAN_ID, PLAN_ID, SERVICE_ID } from '../../local/demo-broker/catalog.ts';
export type { Fault } from '../../local/demo-broker/faults.ts';
export { type Answer, basic, PlatformClient } from '../../local/platform-client.ts';
export { Command, run, serve, writeConfig } from './command.ts';
export { loginOf, type WrittenConfig } from './config.ts';
export { eventually } from './eventually.ts';
export { Guard, type Scene, type SceneOptions } from './guard.ts';
export { startBroker, startGuard, tempFolder, useScenes } from './hooks.ts';
