package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/tiphys-tf/tiphys/internal/concurrent"
	"github.com/tiphys-tf/tiphys/internal/httptransport"
	"github.com/tiphys-tf/tiphys/internal/retry"
)

// session is the token that all requests share.
type session struct {
	mutex concurrent.Locks
	token string
	// credentialsErr is a rejection of the credentials, which is cached for the run: Argo CD locks an
	// account after five wrong passwords (defaultMaxLoginFailures in util/session/sessionmanager.go).
	credentialsErr error
	// lastAttemptErr is the latest failure to get a token other than credentialsErr.
	lastAttemptErr error
	lastAttemptEnd time.Time
	// lostLogins contains the times of the logins that got no response from Argo CD.
	lostLogins     []time.Time
	lastLoginError string
	// isRenewed and isAccepted allow one renewal for each token that the server has accepted.
	isRenewed  bool
	isAccepted atomic.Bool

	isAnonymousAllowed concurrent.Cache[struct{}, bool]
	tokenChecks        concurrent.Cache[string, bool] // by token
}

// A login whose response was lost may have counted as a wrong password. These
// bounds stay below Argo CD's defaults for locking an account.
const (
	maxLostLogins      = 4
	loginFailureWindow = 5 * time.Minute
)

// loginRetryTimeout is how long a login is retried after Argo CD's own transient errors.
const loginRetryTimeout = 20 * time.Second

// rejectedCredentialsError is a failed login that no retry corrects.
type rejectedCredentialsError struct{ error }

// getToken returns the current token, and logs in if there is none yet.
func (c *Client) getToken(ctx context.Context) (string, error) {
	s, callTime := &c.session, time.Now()
	unlock, err := s.mutex.Lock(ctx, "")
	if err != nil {
		return "", err
	}
	defer unlock()
	if obtain := c.getTokenSource(); s.credentialsErr == nil && s.token == "" && obtain != nil {
		if s.lastAttemptEnd.After(callTime) { // Callers that waited for a failed attempt share its error.
			return "", s.lastAttemptErr
		}
		return c.replaceToken(ctx, obtain)
	}
	return s.token, s.credentialsErr
}

// renewToken replaces rejectedToken, unless another request has already replaced it.
func (c *Client) renewToken(ctx context.Context, rejectedToken string, sessionErr error) error {
	s := &c.session
	unlock, err := s.mutex.Lock(ctx, "")
	if err != nil {
		return err
	}
	defer unlock()
	if s.credentialsErr != nil || s.token != rejectedToken {
		return s.credentialsErr
	}
	obtain := c.getTokenSource()
	if obtain == nil || s.isRenewed && !s.isAccepted.Load() {
		// Not wrapped: no caller may mistake this for a response about its object.
		return fmt.Errorf("%s rejected the token (%s); %s", c.config.Label, sessionErr.Error(),
			cmp.Or(c.config.TokenAdvice, "set auth_token to a valid token, or use username and password"))
	}
	if _, err = c.replaceToken(ctx, obtain); err == nil {
		s.isRenewed = true
		s.isAccepted.Store(false)
	}
	return err
}

func (c *Client) getTokenSource() func(context.Context) (string, error) {
	switch {
	case c.config.Username != "":
		return c.login
	case c.config.Renew != nil:
		return func(ctx context.Context) (string, error) { return c.config.Renew(ctx, c) }
	}
	return nil
}

func (c *Client) replaceToken(ctx context.Context, obtain func(context.Context) (string, error)) (string, error) {
	token, err := retry.Do(ctx, obtain)
	if err == nil {
		c.session.token = token
	} else if _, isRejected := errors.AsType[*rejectedCredentialsError](err); isRejected {
		c.session.credentialsErr = err
	} else if ctx.Err() == nil {
		c.session.lastAttemptEnd, c.session.lastAttemptErr = time.Now(), err
	}
	return token, err
}

// login makes one attempt. The caller holds session.mutex.
func (c *Client) login(ctx context.Context) (string, error) {
	s := &c.session
	s.lostLogins = slices.DeleteFunc(s.lostLogins, func(sent time.Time) bool { return time.Since(sent) > loginFailureWindow })
	if len(s.lostLogins) >= maxLostLogins {
		return "", fmt.Errorf("cannot log in to Argo CD at %s: %d logins got no response from it, and another could lock the account %q; the last error was: %s",
			c.config.Label, maxLostLogins, c.config.Username, s.lastLoginError)
	}
	if len(s.lostLogins) > 0 { // Waits for the end of an outage with a request that cannot lock the account.
		if err := c.executeWithRetry(ctx, request{method: http.MethodGet, path: versionPath, anonymous: true}); err != nil {
			return "", err
		}
	}
	response, err := c.send[tokenResponse](ctx, request{
		method: http.MethodPost, path: buildAPIPath("session"), anonymous: true,
		body: map[string]string{"username": c.config.Username, "password": c.config.Password},
	})
	apiErr, isResponse := errors.AsType[*APIError](err)
	switch {
	case err == nil:
		s.lostLogins = nil // A successful login resets Argo CD's count.
	case hasCode(err, codes.Unauthenticated, codes.InvalidArgument):
		err = &rejectedCredentialsError{fmt.Errorf("cannot log in to Argo CD at %s as %q: %s; check username and password "+
			"(five failures lock the account for five minutes)", c.config.Label, c.config.Username, apiErr.Message)}
	case isResponse:
		// The APIError is not wrapped: no caller may mistake it for a response about its object.
		failure := fmt.Errorf("cannot log in to Argo CD at %s, which did not check the password: %s (%s)", c.config.Label, apiErr.Message, apiErr.Code)
		if retry.IsTransient(err) {
			failure = retry.MarkRetryable(httptransport.GetRetryTimeout(ctx, loginRetryTimeout), failure)
		}
		err = failure
	case retry.IsTransient(err):
		s.lostLogins, s.lastLoginError = append(s.lostLogins, time.Now()), err.Error()
	}
	return response.Token, err
}

// attemptAuthenticated is attempt, but never returns a response meant for the anonymous user. With
// users.anonymous.enabled, Argo CD serves an invalid token as that user (Authenticate in
// server/server.go), and the response does not indicate it.
func (c *Client) attemptAuthenticated[T any](ctx context.Context, r request, token string) (zero T, err error) {
	if r.method != http.MethodGet {
		if err := c.verifyToken(ctx, token); err != nil {
			return zero, err
		}
		return c.attempt[T](ctx, r, token)
	}
	result, err := c.attempt[T](ctx, r, token)
	if !isAPIResponse(err) || isSessionError(err) {
		return result, err
	}
	// A token that is valid after the response was also valid for the request.
	if err := c.verifyToken(ctx, token); err != nil {
		return zero, err
	}
	return result, err
}

// verifyToken returns the error that Argo CD would give for token if anonymous
// access were off. Where it is off, that costs one request for the whole run.
func (c *Client) verifyToken(ctx context.Context, token string) error {
	if token == "" {
		return nil
	}
	isAllowed, err := c.session.isAnonymousAllowed.Get(ctx, struct{}{}, c.detectAnonymousAccess)
	if err != nil || !isAllowed {
		return err
	}
	isValid, err := c.session.tokenChecks.GetFresh(ctx, token, func(ctx context.Context) (bool, error) { return c.isTokenValid(ctx, token) })
	switch {
	case err != nil && isAPIResponse(err) && !isSessionError(err):
		// Not wrapped: no caller may mistake this for a response about its object.
		return fmt.Errorf("cannot verify the token: %s", err.Error())
	case err != nil:
		return err
	case !isValid:
		const message = "invalid session: the token is invalid or expired, so the request was served as the anonymous user"
		return &APIError{Code: codes.Unauthenticated, Message: message, unredactedMessage: message}
	}
	return nil
}

// detectAnonymousAccess is false only if Argo CD itself rejects a request without a token.
func (c *Client) detectAnonymousAccess(ctx context.Context) (bool, error) {
	r := request{method: http.MethodGet, path: buildAPIPath("account", "can-i", "logs", "get", "default"), anonymous: true}
	return retry.Do(ctx, func(ctx context.Context) (bool, error) {
		err := c.execute(ctx, r)
		if !isAPIResponse(err) && retry.IsTransient(err) || ctx.Err() != nil {
			return false, cmp.Or(err, ctx.Err())
		}
		return !isSessionError(err), nil
	})
}

func (c *Client) isTokenValid(ctx context.Context, token string) (bool, error) {
	return retry.Do(ctx, func(ctx context.Context) (bool, error) {
		user, err := c.attempt[userInfoResponse](ctx, newGet(buildAPIPath("session", "userinfo"), nil), token)
		if err != nil || user.LoggedIn {
			return true, err
		}
		// With --disable-auth no user is logged in and every token is accepted. Only then do
		// the settings include the namespace (Get in server/settings/settings.go).
		settings, err := c.attempt[settingsResponse](ctx, newGet(buildAPIPath("settings"), nil), token)
		return settings.ControllerNamespace != "", err
	})
}

type userInfoResponse struct {
	LoggedIn bool   `json:"loggedIn"`
	Username string `json:"username"`
	Issuer   string `json:"iss"`
}

type settingsResponse struct {
	AppLabelKey         string `json:"appLabelKey"`
	ControllerNamespace string `json:"controllerNamespace"`
}

// isValid distinguishes the settings from a proxy's "{}": AppLabelKey has a default.
func (r *settingsResponse) isValid() bool { return r.AppLabelKey != "" }
