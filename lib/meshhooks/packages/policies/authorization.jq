# Of a policy that is not ours, only its action matters.
{spec: {action: (spec | .action | str)}}
