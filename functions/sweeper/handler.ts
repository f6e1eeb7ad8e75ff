import { connect } from '../shared/connect.ts';
import { lambdaSettings } from '../shared/environment.ts';
import { census, sweep } from './sweep.ts';

const services = connect(lambdaSettings());

export async function handler(event?: { census?: boolean }): Promise<void> {
  await (event?.census ? census(services) : sweep(services));
}
