/* cli.h: the `holdfast` program. */
#pragma once

/* Runs the command that arguments, which ends with NULL, names. Returns the exit status. */
int hf_cli_main(char **arguments);
