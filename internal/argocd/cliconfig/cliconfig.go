package cliconfig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"sigs.k8s.io/yaml"

	"github.com/tiphys-tf/tiphys/internal/jsonobject"
)

// Login is one context of the file.
type Login struct {
	Server Server
	User   User

	path, context string
}

// Server contains the connection settings of one argocd-server.
type Server struct {
	Address    string `json:"server"`
	Insecure   bool   `json:"insecure"`
	PlainText  bool   `json:"plain-text"`
	RootPath   string `json:"grpc-web-root-path"`
	Core       bool   `json:"core"`
	CA         []byte `json:"certificate-authority-data"`
	ClientCert []byte `json:"client-certificate-data"`
	ClientKey  []byte `json:"client-certificate-key-data"`
}

// User contains the tokens of a login.
type User struct {
	Name         string `json:"name"`
	Token        string `json:"auth-token"`
	RefreshToken string `json:"refresh-token"`
}

type contextEntry struct {
	Name   string `json:"name"`
	Server string `json:"server"`
	User   string `json:"user"`
}

// GetDefaultPath returns the file that the argocd CLI would use.
func GetDefaultPath(getenv func(string) string) (string, error) {
	if dir := getenv("ARGOCD_CONFIG_DIR"); dir != "" {
		return filepath.Join(dir, "config"), nil
	}
	homeDirectory, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Join(homeDirectory, ".argocd")); err == nil {
		return filepath.Join(homeDirectory, ".argocd", "config"), nil
	}
	return filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(homeDirectory, ".config")), "argocd", "config"), nil
}

// Load reads a context, or the current one if name is empty.
func Load(path, name string) (*Login, error) {
	var file struct {
		Current  string         `json:"current-context"`
		Contexts []contextEntry `json:"contexts"`
		Servers  []Server       `json:"servers"`
		Users    []User         `json:"users"`
	}
	if err := readYAML(path, &file); err != nil {
		return nil, err
	}
	name = cmp.Or(name, file.Current)
	var names []string
	for _, entry := range file.Contexts {
		names = append(names, entry.Name)
		if entry.Name != name {
			continue
		}
		serverIndex := slices.IndexFunc(file.Servers, func(s Server) bool { return s.Address == entry.Server })
		userIndex := slices.IndexFunc(file.Users, func(u User) bool { return u.Name == entry.User })
		if serverIndex < 0 || userIndex < 0 {
			return nil, fmt.Errorf("context %q in %s references server %q and user %q, but the file does not define both", name, path, entry.Server, entry.User)
		}
		return &Login{Server: file.Servers[serverIndex], User: file.Users[userIndex], path: path, context: name}, nil
	}
	return nil, fmt.Errorf("%s has no context %q (it has: %s)", path, name, cmp.Or(strings.Join(names, ", "), "none"))
}

func readYAML[T any](path string, out *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if yaml.Unmarshal(data, out) != nil { // the parser's error may quote a token
		return fmt.Errorf("%s is not a valid configuration file of the argocd command", path)
	}
	return nil
}

// IsExpired reports whether the token's "exp" claim is in the past.
func (u User) IsExpired() bool {
	var claims jwt.RegisteredClaims
	_, _, err := jwt.NewParser().ParseUnverified(u.Token, &claims)
	return err == nil && claims.ExpiresAt != nil && claims.ExpiresAt.Before(time.Now())
}

// Renew returns a new token. If another program has already renewed the token in the file, it returns
// that, because a refresh token may be single-use. Otherwise it calls redeem and saves the result.
func (l *Login) Renew(redeem func(refreshToken string) (token, next string, err error)) (string, error) {
	current, err := Load(l.path, l.context)
	if err != nil {
		return "", err
	}
	user := current.User
	if user.Token == l.User.Token || user.IsExpired() {
		if user.Token, user.RefreshToken, err = redeem(user.RefreshToken); err != nil {
			return "", err
		}
		if err := saveTokens(l.path, user); err != nil {
			return "", fmt.Errorf("saving the renewed login: %w", err)
		}
	}
	l.User = user
	return user.Token, nil
}

// saveTokens changes one user's tokens and keeps every other key.
func saveTokens(path string, user User) error {
	var file jsonobject.Object
	if err := readYAML(path, &file); err != nil {
		return err
	}
	for _, entry := range jsonobject.GetObjects(file, "users") {
		if entry["name"] == user.Name {
			entry["auth-token"], entry["refresh-token"] = user.Token, user.RefreshToken
		}
	}
	data, err := yaml.Marshal(file)
	if err != nil {
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	// The rename is atomic, so no reader sees a partial file.
	temporary, err := os.CreateTemp(filepath.Dir(path), ".config-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	if err := errors.Join(err, temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}
