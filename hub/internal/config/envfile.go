package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/joho/godotenv"
)

func readEnvFile(path string) (map[string]string, error) {
	raw, err := readBytes(path)
	if err != nil {
		return nil, err
	}
	decoded, problem := decode(raw)
	if problem != nil {
		return nil, problem
	}
	// godotenv always expands $NAME, which would cut a password short and lets a
	// few lines double a value without end. Decoded text has no NUL, so that can
	// stand in for the dollar sign.
	text := strings.ReplaceAll(string(decoded), "$", "\x00") + "\n"
	env, err := godotenv.Unmarshal(text)
	if err != nil {
		return nil, explainEnvFile(text, err)
	}
	for name, value := range env {
		env[name] = strings.ReplaceAll(value, "\x00", "$")
	}
	delete(env, "")
	return env, nil
}

// explainEnvFile replaces godotenv's message, which quotes the file's secrets.
func explainEnvFile(text string, err error) error {
	if value, ok := strings.CutPrefix(err.Error(), "unterminated quoted value "); ok {
		before := text[:max(0, strings.LastIndex(text, value))]
		return fmt.Errorf("line %d lacks a closing quote", 1+strings.Count(before, "\n"))
	}
	_, quoted, _ := strings.Cut(err.Error(), " near ")
	if rest, err := strconv.Unquote(quoted); err == nil {
		return fmt.Errorf("line %d is not NAME=value", 1+strings.Count(text, "\n")-strings.Count(rest, "\n"))
	}
	return errors.New("a line is not NAME=value")
}
