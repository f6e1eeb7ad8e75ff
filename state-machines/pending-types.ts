export type Goal = 'create' | 'update' | 'delete' | 'cleanUp' | 'followUp';

export type StepName<G extends Goal> = {
  create: 'lookUp' | 'send' | 'ask' | 'poll' | 'fetch' | 'hold';
  update: 'send' | 'ask' | 'poll';
  delete: 'send' | 'ask' | 'poll' | 'checkCreate' | 'unbind';
  cleanUp: 'send' | 'ask' | 'poll' | 'checkCreate';
  followUp: 'unbind' | 'awaitClaim' | 'awaitDelete';
}[G];
