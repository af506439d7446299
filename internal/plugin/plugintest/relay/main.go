// Relay is a plugin of any kind for tests. It passes each call to the URL in its argument, and answers as it is told.
package main

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"net/rpc"
	"os"
	"reflect"

	goplugin "github.com/hashicorp/go-plugin"

	"evenkeel.dev/evenkeel/internal/plugin/plugintest/wire"
)

// A type can be registered under only one name.
type (
	updateHashArgs    wire.Call
	weightArgs        wire.Call
	headerArgs        wire.Call
	mirrorArgs        wire.Call
	removeRoutesArgs  wire.Call
	runArgs           wire.Call
	resumeArgs        wire.Call
	garbageArgs       wire.Call
	metadataArgs      wire.Call
	stepRunArgs       wire.Call
	stepTerminateArgs wire.Call
	stepAbortArgs     wire.Call
)

func main() {
	for name, args := range map[string]any{
		"UpdateHashArgs": updateHashArgs{}, "SetWeightAndVerifyWeightArgs": weightArgs{}, "SetHeaderArgs": headerArgs{},
		"SetMirrorArgs": mirrorArgs{}, "RemoveManagedRoutesArgs": removeRoutesArgs{},
		"RunArgs": runArgs{}, "TerminateAndResumeArgs": resumeArgs{}, "GarbageCollectArgs": garbageArgs{}, "GetMetadataArgs": metadataArgs{},
		"step.RunArgs": stepRunArgs{}, "step.TerminateArgs": stepTerminateArgs{}, "step.AbortArgs": stepAbortArgs{},
	} {
		gob.RegisterName(name, args)
	}
	const cookieKey = "ARGO_ROLLOUTS_RPC_PLUGIN"
	kinds := map[string]goplugin.PluginSet{
		"trafficrouter":  {"RpcTrafficRouterPlugin": served{router{}}},
		"metricprovider": {"RpcMetricProviderPlugin": served{metric{}}},
		"step":           {"RpcStepPlugin": served{step{}}},
	}
	cookie := os.Getenv(cookieKey)
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: goplugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: cookieKey, MagicCookieValue: cookie},
		Plugins:         kinds[cookie],
	})
}

type served struct{ methods any }

func (s served) Server(*goplugin.MuxBroker) (any, error) { return s.methods, nil }
func (served) Client(*goplugin.MuxBroker, *rpc.Client) (any, error) {
	return nil, errors.ErrUnsupported
}

// ask passes a call on. It crashes, as real plugins may, if the argument came under another name than that of Args.
func ask[Args any](method string, args any) (reply wire.Reply) {
	var call wire.Call
	if args != nil {
		call = reflect.ValueOf(args.(Args)).Convert(reflect.TypeOf(call)).Interface().(wire.Call)
	}
	call.Method, call.PID = method, os.Getpid()
	body, err := json.Marshal(call)
	if err != nil {
		log.Fatal(err)
	}
	response, err := http.Post(os.Args[1], "application/json", bytes.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(json.NewDecoder(response.Body).Decode(&reply), response.Body.Close()); err != nil {
		log.Fatal(err)
	}
	if reply.Crash {
		log.Fatal("crashing as told")
	}
	return reply
}

// failure is an alias because net/rpc takes only exported or unnamed types.
type failure = struct{ ErrorString string }

func answer[T any](reply *T, value T) error {
	*reply = value
	return nil
}

type common struct{}

func (common) InitPlugin(args any, reply *failure) error {
	return answer(reply, failure{ask[any]("InitPlugin", args).Error})
}

type router struct{ common }

func (router) UpdateHash(args any, reply *failure) error {
	return answer(reply, failure{ask[updateHashArgs]("UpdateHash", args).Error})
}

func (router) SetWeight(args any, reply *failure) error {
	return answer(reply, failure{ask[weightArgs]("SetWeight", args).Error})
}

type verification = struct {
	Verified int32
	Err      failure
}

func (router) VerifyWeight(args any, reply *verification) error {
	told := ask[weightArgs]("VerifyWeight", args)
	return answer(reply, verification{told.Verified, failure{told.Error}})
}

func (router) SetHeaderRoute(args any, reply *failure) error {
	return answer(reply, failure{ask[headerArgs]("SetHeaderRoute", args).Error})
}

func (router) SetMirrorRoute(args any, reply *failure) error {
	return answer(reply, failure{ask[mirrorArgs]("SetMirrorRoute", args).Error})
}

func (router) RemoveManagedRoutes(args any, reply *failure) error {
	return answer(reply, failure{ask[removeRoutesArgs]("RemoveManagedRoutes", args).Error})
}

type metric struct{ common }

func (metric) Run(args any, reply *wire.Measurement) error {
	return answer(reply, ask[runArgs]("Run", args).Measurement)
}

func (metric) Resume(args any, reply *wire.Measurement) error {
	return answer(reply, ask[resumeArgs]("Resume", args).Measurement)
}

func (metric) Terminate(args any, reply *wire.Measurement) error {
	return answer(reply, ask[resumeArgs]("Terminate", args).Measurement)
}

func (metric) GarbageCollect(args any, reply *failure) error {
	return answer(reply, failure{ask[garbageArgs]("GarbageCollect", args).Error})
}

func (metric) GetMetadata(args any, reply *map[string]string) error {
	return answer(reply, ask[metadataArgs]("GetMetadata", args).Metadata)
}

type step struct{ common }

type stepReply = struct {
	Result wire.StepResult
	Error  failure
}

func stepReplyOf(told wire.Reply) stepReply { return stepReply{told.Result, failure{told.Error}} }

func (step) Run(args any, reply *stepReply) error {
	return answer(reply, stepReplyOf(ask[stepRunArgs]("Run", args)))
}

func (step) Terminate(args any, reply *stepReply) error {
	return answer(reply, stepReplyOf(ask[stepTerminateArgs]("Terminate", args)))
}

func (step) Abort(args any, reply *stepReply) error {
	return answer(reply, stepReplyOf(ask[stepAbortArgs]("Abort", args)))
}
