try {
$env:AGENTLAY_WIRE = @'
{command}
'@ -replace '\r'
git -c 'alias.agentlay-wire=!printenv AGENTLAY_WIRE | sh' agentlay-wire
if ($LASTEXITCODE -ne 0) { throw 'The hook was not installed.' }
} finally { $env:AGENTLAY_WIRE = $null }
