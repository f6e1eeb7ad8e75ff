/** An instance, or with `bindingId` one of its bindings. */
export interface ResourceId {
  broker: string;
  instanceId: string;
  bindingId?: string;
}

/** A create is a provision or a bind, and a delete is a deprovision or an unbind. */
export type OperationKind = 'create' | 'update' | 'delete';
