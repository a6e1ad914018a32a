file={file}
if [ -e "$file" ] || [ -L "$file" ]; then
  grep -q agentlay "$file" && exit 0
  echo "$file exists and does not run agentlay" >&2
  exit 1
fi
mkdir -p "$(dirname "$file")" && cat > "$file" <<'EOF'
{text}
EOF
