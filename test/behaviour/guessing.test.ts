// Topics share a process, since loading the guard costs more than most of them do.
import './guessing/origin.ts';
import './guessing/names.ts';
import './guessing/restores.ts';
import './guessing/success.ts';
import './guessing/remembered-ids.ts';
import './guessing/unheard.ts';

import './guessing/races.ts';
import './guessing/interplay.ts';
